/* Puts decisions into sentences, with their numbers. */
#pragma once
#include "coordinator/core/policy/sizing.h"

/* The allocation is NULL for a job that waits. */
Rw__Decision *rw_explain_decision(const RwJob *job, const RwSizing *sizing,
                                  const Rw__Allocation *allocation, const RwCluster *cluster);

/* From job->waiting. */
char *rw_explain_wait(const RwJob *job, const RwCluster *cluster, double now);
/* The same without a look at the nodes. `stuck` is whether a pass found that none suit it. */
char *rw_explain_briefly(const RwJob *job, bool stuck, double now);
