#include "coordinator/core/job.h"

#include <math.h>

/* Between one size of a ladder and the next, unless the range is too wide for that. */
static const double LADDER_RATIO = 1.15;
/* In standard deviations: about one run in forty takes longer. */
static const double CAUTION = 2;

RwJob *rw_job_new(Rw__Job *record)
{
    const Rw__Request *request = record->request;
    RwJob *job = g_new0(RwJob, 1);
    job->serial = g_ascii_strtoull(record->id, NULL, 10);
    job->record = record;
    job->in_rotation.data = job;
    job->waiting_since = record->submit_time;
    rw_sizes_init(&job->sizes, request->min_ranks, request->max_ranks, request->sizes, NULL);
    return job;
}

void rw_job_free(RwJob *job)
{
    rw_sizes_clear(&job->sizes);
    rw_message_free(job->record);
    rw_message_free(job->company);
    g_free(job->obstacle);
    g_free(job);
}

uint32_t rw_job_fewest_ranks(const RwJob *job)
{
    return rw_sizes_ceiling(&job->sizes, job->fewest_by_memory)
               ?: rw_sizes_floor(&job->sizes, job->sizes.max) ?: job->sizes.min;
}

size_t rw_job_ladder(const RwJob *job, uint32_t most, uint32_t *ranks, size_t capacity)
{
    uint32_t size = rw_job_fewest_ranks(job), largest = rw_sizes_floor(&job->sizes, most);
    if (largest == 0)
        return 0;
    size_t count = 0;
    double ratio = size < largest ? pow((double)largest / size, 1 / ((double)capacity - 1)) : 1;
    for (ratio = MAX(ratio, LADDER_RATIO); size < largest && count + 1 < capacity;) {
        ranks[count++] = size;
        size =
            rw_sizes_ceiling(&job->sizes, MAX(size + 1, (uint32_t)(size * ratio + 0.5))) ?: largest;
    }
    ranks[count++] = largest;
    return count;
}

const Rw__Share *rw_job_share_on(const RwJob *job, const char *node)
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    for (size_t i = 0; allocation != NULL && i < allocation->n_shares; i++)
        if (g_str_equal(allocation->shares[i]->node, node))
            return allocation->shares[i];
    return NULL;
}

double rw_job_time_limit(const RwJob *job, uint32_t ranks)
{
    const Rw__Request *request = rw_job_request(job);
    return request->time_limit * MAX(1, (double)request->preferred_ranks / ranks);
}

double rw_job_seconds(const RwJob *job, uint32_t ranks)
{
    return rw_curve_seconds(&job->curve, ranks);
}

double rw_job_seconds_at_most(const RwJob *job, uint32_t ranks)
{
    if (job->curve.basis == RW_BASIS_GUESS)
        return INFINITY;
    double seconds = rw_job_seconds(job, ranks), limit = rw_job_time_limit(job, ranks);
    if (job->curve.n_points > 0)
        seconds *= exp(CAUTION * rw_curve_spread(&job->curve, ranks));
    return limit > 0 ? MIN(seconds, limit) : seconds;
}

double rw_job_seconds_left(const RwJob *job, double now)
{
    const Rw__Job *record = job->record;
    double elapsed = record->start_time > 0 ? MAX(now - record->start_time, 0) : 0;
    double left = rw_job_seconds(job, record->ranks) * rw_job_slowdown(job) - elapsed;
    if (left < 0 && job->curve.basis == RW_BASIS_TIME_LIMIT)
        return MAX(record->time_limit - elapsed, RW_MOMENT);
    /* The further a job has overrun its estimate, the longer it is likely to go on. */
    if (left < 0)
        left = record->time_limit > 0 ? MIN(-left, record->time_limit - elapsed) : -left;
    return MAX(left, RW_MOMENT);
}
