/* What a budget means for one job, in words. Without a budget, nothing. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Fails if not even the job's smallest size fits, on a cluster where nothing else runs. */
bool rw_verdict_admit(const Rw__Request *request, const RwCluster *cluster, GError **error);
/* Fails if there is no power for a running job to grow to this allocation. */
bool rw_verdict_resize(const RwJob *job, const Rw__Allocation *allocation, const RwCluster *cluster,
                       GError **error);
/* NULL unless it is power that the job waits for. */
char *rw_verdict_why_wait(const RwJob *job, const RwCluster *cluster);
