/* Chooses nodes, cores and memory for a job whose size is settled. Changes nothing.
 *
 * The steps are in this folder: a scene of the cluster, then nodes, NUMA nodes and cores, and last
 * the mapping of ranks to them. factors.h has the time model that scores each step. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

enum {
    RW_NEIGHBOUR_CHOICE = 8 /* waiting jobs, among which the next to start may be chosen */
};

/* Checks what a request says about placement. With traffic, it settles a size that is left out. */
bool rw_place_admit(Rw__Request *request, GError **error);

/* `rooms` gives, by node, how many ranks may go there, and must add up to `ranks` at least. With
 * NULL the job is placed as if the cluster were idle. */
Rw__Allocation *rw_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                         const uint32_t *rooms);

/* Multiplies the run time of each option that fits in `rooms` by about the slowdown that rw_place
 * would find, leaving busy cores out of account. */
void rw_place_adjust(const RwJob *job, const RwCluster *cluster, const uint32_t *rooms,
                     Rw__Decision__Option *options, size_t count);

/* Which of the jobs that are next in turn should be placed first, so that those that are hungry for
 * bandwidth come to share memory with light ones. 0 unless that matters. */
size_t rw_place_choose(RwJob *const *jobs, size_t count, const RwCluster *cluster);
