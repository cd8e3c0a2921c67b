/* Keeps track, in RwJob.company, of who shares memory bandwidth with a running job. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Takes in the counters of the node's latest sample. */
void rw_company_observe(const RwNode *node);

/* Call it just before a job gives up its cores. It notes the time spent together on both sides, so
 * the job's own record is then complete. */
void rw_company_part(RwJob *job, const RwCluster *cluster, double now);
