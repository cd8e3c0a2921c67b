#include "coordinator/core/job/job.h"

#include <math.h>

#include "coordinator/core/job/twins.h"
#include "coordinator/core/power/meter.h"

/* Between one size of a ladder and the next, unless the range is too wide for that. */
static const double LADDER_RATIO = 1.15;
/* In standard deviations: about one run in forty takes longer. */
static const double CAUTION = 2;
/* Until a job's own pause has been measured. */
static const double RESTART_PAUSE_SECONDS = 30, MEMORY_PAUSE_SECONDS = 1;
/* A pace that is measured over less time is mostly noise. */
static const double SHORTEST_MEASURE_SECONDS = 5;
/* A job may report any progress, however slight, and sums of times must stay finite. */
static const double SLOWEST_PACE_SECONDS = 10 * 365 * 86400.0;

RwJob *rw_job_new(Rw__Job *record)
{
    const Rw__Request *request = record->request;
    RwJob *job = g_new0(RwJob, 1);
    job->serial = g_ascii_strtoull(record->id, NULL, 10);
    job->record = record;
    record->request->pods = rw_twins_adopt(record->request->pods);
    job->in_rotation.data = job;
    job->waiting_since = record->submit_time;
    rw_sizes_init(&job->sizes, request->min_ranks, request->max_ranks, request->sizes, NULL);
    return job;
}

void rw_job_free(RwJob *job)
{
    rw_sizes_clear(&job->sizes);
    rw_twins_release(g_steal_pointer(&job->record->request->pods));
    rw_message_free(job->record);
    rw_message_free(job->company);
    rw_meter_reset(job);
    g_free(job->obstacle);
    g_free(job);
}

bool rw_jobs_share_a_batch(const RwJob *a, const RwJob *b)
{
    const char *batch = rw_job_request(a)->batch;
    return a->owner == b->owner && *batch != '\0' && g_str_equal(batch, rw_job_request(b)->batch);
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
    return rw_paces_seconds(&job->paces, &job->curve, ranks);
}

double rw_job_seconds_at_most(const RwJob *job, uint32_t ranks)
{
    if (job->curve.basis == RW_BASIS_GUESS && job->paces.count == 0)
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
    RwMilestone known = job->progress.done > 0 ? job->progress : job->reckoned;
    double whole = rw_job_seconds(job, record->ranks) * rw_job_slowdown(job);
    double left = (1 - known.done) * whole - (known.time > 0 ? MAX(now - known.time, 0) : elapsed);
    if (left < 0 && job->curve.basis == RW_BASIS_TIME_LIMIT && job->paces.count == 0)
        return MAX(record->time_limit - elapsed, RW_MOMENT);
    /* The further a job has overrun its estimate, the longer it is likely to go on. */
    if (left < 0)
        left = record->time_limit > 0 ? MIN(-left, record->time_limit - elapsed) : -left;
    return MAX(left, RW_MOMENT);
}

double rw_job_pause(const RwJob *job)
{
    for (size_t i = job->record->n_resizes; i-- > 0;)
        if (rw_resize_was_carried_out(job->record->resizes[i]))
            return MAX(job->record->resizes[i]->pause_seconds, MEMORY_PAUSE_SECONDS);
    bool in_memory = rw_job_request(job)->resizable == RW__REQUEST__RESIZABLE__MEMORY;
    return in_memory ? MEMORY_PAUSE_SECONDS : RESTART_PAUSE_SECONDS;
}

void rw_job_reckon(RwJob *job)
{
    uint32_t ladder[RW_RUNGS];
    job->n_rungs = rw_job_ladder(job, job->sizes.max, ladder, RW_RUNGS);
    for (size_t i = 0; i < job->n_rungs; i++)
        job->rungs[i] = (RwPace){ladder[i], rw_job_seconds(job, ladder[i])};

    job->reckoned = (RwMilestone){0};
    RW_EACH_FIELD (Rw__Resize, resize, job->record, resizes) {
        if (!rw_resize_was_carried_out(resize))
            continue;
        double since = job->reckoned.time ?: job->record->start_time;
        job->reckoned.done += (resize->end_time - resize->pause_seconds - since) /
                              (rw_job_seconds(job, resize->from_ranks) * rw_job_slowdown(job));
        job->reckoned.time = resize->end_time;
    }
}

void rw_job_note_progress(RwJob *job, RwMilestone progress)
{
    job->progress = progress;
    /* Around an offer, the time between two reports may include a pause. */
    if (job->first_progress.time == 0 || job->record->offer != NULL)
        job->first_progress = job->record->offer == NULL ? progress : (RwMilestone){0};
    double seconds = progress.time - job->first_progress.time;
    double done = progress.done - job->first_progress.done;
    if (job->first_progress.time == 0 || seconds < SHORTEST_MEASURE_SECONDS || done <= 0)
        return;
    seconds *= rw_uncapped_part(job->power.lost_seconds, progress.time - job->record->start_time);
    double whole = MIN(seconds / done / rw_job_slowdown(job), SLOWEST_PACE_SECONDS);
    rw_paces_note(&job->paces, (RwPace){job->record->ranks, whole});
    rw_job_reckon(job);
}
