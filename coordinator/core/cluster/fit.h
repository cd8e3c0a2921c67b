/* How many of a job's ranks a node can take. Every limit on where a job may go is applied here. */
#pragma once
#include "coordinator/core/pods/pods.h"

/* The cores and memory of `ranks` ranks. */
RwRoom rw_fit_demand(const Rw__Request *request, uint32_t ranks);
/* All that a job takes from a node where it has `ranks` ranks, which may be none. */
RwRoom rw_fit_takes(const Rw__Request *request, const RwNode *node, uint32_t ranks);

/* How many ranks go into `room`, an amount of `node`. A plan has no pods, but its job would. */
static inline uint32_t rw_fit_ranks(const Rw__Request *request, const RwNode *node, RwRoom room)
{
    if (G_UNLIKELY(request->pods != NULL))
        return rw_pods_fit(request, node, room);
    int64_t cores = node->offers[0].name != NULL ? rw_pods_cores_in(node, &room) : room.cores;
    int64_t ranks = cores / request->cores_per_rank;
    room.memory -= (int64_t)request->memory;
    if (request->memory > 0 && room.memory < 0)
        return 0;
    if (request->memory_per_rank > 0)
        ranks = MIN(ranks, room.memory / (int64_t)request->memory_per_rank);
    if (request->huge_pages_per_rank > 0)
        ranks = MIN(ranks, room.huge_pages / (int64_t)request->huge_pages_per_rank);
    return (uint32_t)MAX(ranks, 0);
}

/* How many go into the whole cluster when it is idle, counting nodes that are offline. */
uint32_t rw_fit_most(const Rw__Request *request, const RwCluster *cluster);
/* The same, but it stops counting at `enough`. */
uint32_t rw_fit_up_to(const Rw__Request *request, const RwCluster *cluster, uint32_t enough);

/* The fewest whole cores that the job can use on a node: a rank's or a worker's. May be 0. */
static inline uint32_t rw_fit_unit(const Rw__Request *request)
{
    bool fixed = request->pods != NULL && request->pods->ranks_per_worker > 0;
    return fixed ? request->pods->cores_per_worker : request->cores_per_rank;
}

/* Whether no other job's end would let it start, as when it needs a node that is closed. */
bool rw_fit_is_stuck(const RwJob *job, const RwCluster *cluster);

/* Spreads `wanted` over as few of the `count` places as will do, ending with the tightest one, so
 * that large holes stay whole. Fills `taken`, and fails if the rooms do not add up to enough. */
bool rw_fit_fewest(const uint32_t *rooms, uint32_t count, uint32_t wanted, uint32_t *taken);
