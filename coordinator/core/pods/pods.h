/* Room for a job whose ranks live in pods: whole workers, the named resources that they request,
 * the nodes that welcome them, and a seat for the launcher. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Settles where the launcher would go, which the functions below then allow for. Call it just
 * before the job is weighed. Fails if no node has room for it, or the job has an obstacle. */
bool rw_pods_seat_launcher(const RwJob *job, const RwCluster *cluster);

/* As rw_fit_ranks and rw_fit_takes. */
uint32_t rw_pods_fit(const Rw__Request *request, const RwNode *node, RwRoom room);
RwRoom rw_pods_take(const Rw__Request *request, const RwNode *node, uint32_t ranks);

/* How many more ranks a worker of no fixed size could take, where it already is. One that is
 * resized in memory asks for more CPU alone. */
uint32_t rw_pods_fit_more(const Rw__Request *request, const RwNode *node);

/* The ranks of its smallest size that would have no room even if none of our jobs ran. */
uint32_t rw_pods_lacking(const RwJob *job, const RwCluster *cluster);
/* Whether it is a job of pods that no other job's end would let start. */
bool rw_pods_are_stuck(const RwJob *job, const RwCluster *cluster);

/* How many pods of a kind may come to a node, by its labels, taints and neighbours alone. */
uint32_t rw_pods_welcome(const Rw__Pods__Kind *kind, const RwNode *node);

/* At most how many of a room's cores any pod could hold, going by the CPU that is left. */
int64_t rw_pods_cores_in(const RwNode *node, const RwRoom *room);

/* What one pod of `ranks` ranks requests of a resource. */
int64_t rw_pods_request(const Rw__Resource *resource, const Rw__Request *request,
                        const RwNode *node, uint32_t ranks);
/* What is left of a resource in `room`, an amount of `node`. */
int64_t rw_pods_left(const RwNode *node, const RwRoom *room, const char *name);
