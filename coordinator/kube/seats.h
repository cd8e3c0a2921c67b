/* An allocation, pod by pod: each pod that holds ranks has a seat. Seats are written on their pods,
 * from which the allocation can be put together again. */
#pragma once
#include "coordinator/core/cluster/cluster.h"
#include "coordinator/kube/binding.h"
#include "coordinator/kube/pod.h"

typedef struct {
    const Rw__Share *share;
    Rw__Binding *const *bindings;
    uint32_t ranks; /* 0 for a launcher that is no worker */
} RwSeat;

/* Of RwSeat, in the order of their ranks. They borrow from the job's allocation. */
GArray *rw_seats_list(const RwJob *job);
/* Likewise, of either allocation of a job that is being resized. */
GArray *rw_seats_in(const RwJob *job, const Rw__Allocation *allocation);
/* Its share is NULL if the job has no launcher of its own. */
RwSeat rw_seat_of_launcher(const RwJob *job);
/* The seat that is written on a pod. Its share is NULL if there is none. */
RwSeat rw_seat_of_pod(const RwJob *job, const json_t *pod);

/* The union of its ranks' CPUs or NUMA nodes. Empty if they share. */
char *rw_seat_cpus(const RwSeat *seat);
char *rw_seat_mems(const RwSeat *seat);
int64_t rw_seat_threads(const RwSeat *seat);
/* Empty unless the seat has cores of its own, on a node that enforces that. */
RwPodPlan rw_seat_plan(const RwSeat *seat, const RwCluster *cluster);
/* "ranks 4-5 on node-a, CPUs 0,8 | 1,9" */
void rw_seat_describe(const RwSeat *seat, GString *text);

/* Writes the seat on a pod, sealed with the key. */
void rw_seat_note(const RwSeat *seat, const RwJob *job, const char *key, json_t *pod);
/* Sends a pod to its seat, and marks it against voluntary eviction. */
void rw_seat_assign(const RwSeat *seat, const RwJob *job, const char *key, json_t *pod);
/* NULL unless the seats that were sealed for these pods, of this MPIJob or gang, add up to a whole
 * allocation. */
Rw__Allocation *rw_seats_recover(const GPtrArray *pods, const Rw__Request *request, const char *key,
                                 const char *work);
