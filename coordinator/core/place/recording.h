/* Whether a job's traffic is worth recording. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* For a job that has its allocation. */
Rw__Task__Recording rw_recording_choose(const RwJob *job, const RwCluster *cluster,
                                        const RwModel *model);
