#include "coordinator/core/resize/readiness.h"

#include <math.h>

#include "coordinator/core/resize/resize.h"

/* A job works for this many pauses' time after it starts or is resized, and before it ends. */
static const double REST = 1.01;
/* After a refusal. It doubles with each further one. */
static const double BACK_OFF_SECONDS = 60;
/* Waiting jobs count on a shrink for this long. */
static const double PATIENCE_SECONDS = 60;

enum {
    MOST_DOUBLINGS = 8
};

static double rested_at(const RwJob *job)
{
    const Rw__Job *record = job->record;
    size_t refusals = 0, count = record->n_resizes;
    while (refusals < MIN(count, MOST_DOUBLINGS) &&
           *record->resizes[count - 1 - refusals]->refusal != '\0')
        refusals++;
    double since = count > 0 ? record->resizes[count - 1]->end_time : record->start_time;
    double rest = refusals > 0 ? ldexp(BACK_OFF_SECONDS, (int)refusals - 1) : 0;
    return since + MAX(rest, REST * rw_job_pause(job));
}

static bool is_ours_to_resize(const RwJob *job)
{
    return !job->record->size_held && rw_resize_check(job, NULL);
}

bool rw_readiness_may_resize(const RwJob *job, double now)
{
    return is_ours_to_resize(job) && rested_at(job) <= now &&
           job->expected_end - now > REST * rw_job_pause(job);
}

double rw_readiness_next_chance(const GPtrArray *jobs, double now)
{
    double next = INFINITY;
    RW_EACH (RwJob, job, jobs)
        if (is_ours_to_resize(job) && rested_at(job) > now)
            next = MIN(next, rested_at(job));
    return next;
}

int64_t rw_readiness_cores_coming(const RwJob *job, double now)
{
    const Rw__Job *record = job->record;
    if (record->offer == NULL ||
        now > record->resizes[record->n_resizes - 1]->offer_time + PATIENCE_SECONDS)
        return 0;
    return rw_job_held_cores(job) - rw_job_cores(job, record->offer->ranks);
}
