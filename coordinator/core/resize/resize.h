/* Where a running job goes at another size. Changes nothing.
 *
 * The smaller of the two allocations always lies within the larger, so during a resize a job simply
 * holds the larger. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Whether the job said that it can be resized, and runs, with no resize under way. */
bool rw_resize_check(const RwJob *job, GError **error);

/* `rooms` gives, by node, how many more ranks may go there. With NULL, as many as fit now. */
Rw__Allocation *rw_resize_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                                const uint32_t *rooms, GError **error);

/* The bounds on a job whose pods stay where they are. For any other, 1 and UINT32_MAX. */
uint32_t rw_resize_fewest(const RwJob *job);
uint32_t rw_resize_most(const RwJob *job, const RwCluster *cluster);
