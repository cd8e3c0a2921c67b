/* The power that a budget leaves for more jobs, now and as running ones end. It does for watts what
 * the outlook does for cores, with the same one reservation. */
#pragma once
#include <math.h>

#include "coordinator/core/policy/sizing.h"

/* Lives for one pass. It is NULL without a budget, which every function here takes for plenty. */
typedef struct RwHeadroom RwHeadroom;

RwHeadroom *rw_headroom_new(const RwCluster *cluster, double now);
void rw_headroom_free(RwHeadroom *headroom);

/* Lengthens the wait of each size that there is no power for. Fails if none can start, even once
 * all running jobs have ended. */
bool rw_headroom_delay(RwHeadroom *headroom, const RwOutlook *outlook, RwJob *job,
                       RwSizing *sizing);
/* Leaves in `rooms`, by node, only places where an option that need not wait has the power. */
void rw_headroom_trim(const RwHeadroom *headroom, const RwJob *job,
                      const Rw__Decision__Option *option, uint32_t *rooms);
void rw_headroom_reserve(RwHeadroom *headroom, const RwJob *job,
                         const Rw__Decision__Option *option);
/* Takes in a job that has just claimed its allocation. */
void rw_headroom_add(RwHeadroom *headroom, const RwJob *job);
/* Whether the job with the reservation waits for power, so that none should go to growth. */
bool rw_headroom_is_awaited(const RwHeadroom *headroom);

/* Whether, when it was last weighed, no other job's end would have given it the power. */
static inline bool rw_job_is_beyond_budget(const RwJob *job)
{
    return isinf(job->power.ready_time);
}
