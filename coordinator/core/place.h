/* Chooses nodes, cores and memory for a job whose size is settled. Changes nothing. */
#pragma once
#include "coordinator/core/cluster.h"

/* `rooms` gives, by node, how many ranks may go there, and must add up to `ranks` at least. With
 * NULL the job is placed as if the cluster were idle. */
Rw__Allocation *rw_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                         const uint32_t *rooms);
