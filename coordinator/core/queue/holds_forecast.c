/* Plays the jobs that are kept through, in order, each as early as its conditions allow. */
#include <math.h>

#include "coordinator/core/queue/holds_internal.h"

/* Time alone makes a forecast stale. It is kept for a second for so many jobs. */
static const double JOBS_PER_SECOND = 2000;

/* The jobs of one batch that the forecast has passed. */
typedef struct {
    Moment last_end;
    GSequence *ends; /* of Moment, borrowed: of those that take up its limit, soonest first */
    double work;     /* in core-seconds from now */
} Progress;

typedef struct {
    RwHolds *holds;
    const RwModel *model;
    double cores, now;
    GHashTable *batches; /* Batch -> Progress */
    /* A job that is kept has no curve yet, and the members of an array can share one. */
    const Rw__Request *predicted;
    RwCurve curve;
} Forecast;

static void progress_free(gpointer progress)
{
    g_sequence_free(((Progress *)progress)->ends);
    g_free(progress);
}

static Progress *progress_of(Forecast *forecast, Batch *batch)
{
    Progress *progress = g_hash_table_lookup(forecast->batches, batch);
    if (progress == NULL) {
        progress = g_memdup2(&(Progress){.ends = g_sequence_new(NULL)}, sizeof *progress);
        g_hash_table_insert(forecast->batches, batch, progress);
    }
    return progress;
}

static Moment later(Moment a, Moment b)
{
    return (Moment){fmax(a.time, b.time), a.guessed || b.guessed};
}

static int by_time(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    double first = ((const Moment *)a)->time, second = ((const Moment *)b)->time;
    return (first > second) - (first < second);
}

/* For a job that is not kept. */
static Moment end_of(const RwJob *job, double now)
{
    bool guessed = job->curve.basis == RW_BASIS_GUESS;
    if (rw_job_has_ended(job->record))
        return (Moment){now};
    if (job->record->state != RW__JOB__STATE__QUEUED)
        return (Moment){now + rw_job_seconds_left(job, now), guessed};
    if (job->waiting.ranks == 0)
        return (Moment){INFINITY};
    return (Moment){job->waiting.start_time + rw_job_seconds(job, job->waiting.ranks), guessed};
}

static void take_place(Forecast *forecast, Member *member, uint32_t ranks, double start)
{
    if (member->batch == NULL || rw_job_has_ended(member->job->record))
        return;
    Progress *progress = progress_of(forecast, member->batch);
    g_sequence_insert_sorted(progress->ends, &member->end, by_time, NULL);
    if (isfinite(member->end.time))
        progress->work += (member->end.time - start) * (double)rw_job_cores(member->job, ranks);
}

static Moment after_awaited(Forecast *forecast, const Member *member)
{
    const Rw__Request *request = rw_job_request(member->job);
    Moment start = {member->job->record->held ? INFINITY : forecast->now};
    for (size_t i = member->passed; i < request->n_after; i++) {
        const RwJob *job = g_hash_table_lookup(forecast->holds->jobs, request->after[i]);
        const Member *awaited = g_hash_table_lookup(forecast->holds->members, job);
        if (job != NULL)
            start = later(start, awaited != NULL ? awaited->end : end_of(job, forecast->now));
    }
    return member->awaited ? later(start, progress_of(forecast, member->awaited)->last_end) : start;
}

/* It needs a place within the limit, and the work before it must all but have been done. */
static Moment its_turn(Forecast *forecast, const Member *member, double own_work)
{
    Progress *progress = progress_of(forecast, member->batch);
    uint32_t limit = rw_job_request(member->job)->batch_limit;
    Moment turn = {forecast->now + (progress->work - own_work) / forecast->cores};
    while (limit > 0 && (uint32_t)g_sequence_get_length(progress->ends) >= limit) {
        GSequenceIter *first = g_sequence_get_begin_iter(progress->ends);
        turn = later(turn, *(const Moment *)g_sequence_get(first));
        g_sequence_remove(first);
    }
    return turn;
}

static const RwCurve *curve_of(Forecast *forecast, const Rw__Request *request)
{
    const Rw__Request *last = forecast->predicted;
    if (last == NULL || last->preferred_ranks != request->preferred_ranks ||
        last->time_limit != request->time_limit || !g_str_equal(last->app, request->app) ||
        !g_str_equal(last->input, request->input))
        forecast->curve = rw_model_predict(forecast->model, request);
    forecast->predicted = request;
    return &forecast->curve;
}

static void play_kept(Forecast *forecast, Member *member)
{
    RwJob *job = member->job;
    const RwCurve *curve = curve_of(forecast, rw_job_request(job));
    uint32_t ranks = rw_job_request(job)->preferred_ranks;
    double seconds = rw_curve_seconds(curve, ranks);
    Moment start = after_awaited(forecast, member);
    if (member->batch != NULL && isfinite(start.time))
        start =
            later(start, its_turn(forecast, member, seconds * (double)rw_job_cores(job, ranks)));
    job->waiting.start_time = isfinite(start.time) ? start.time : 0;
    member->guessed = start.guessed;
    member->end = (Moment){start.time + seconds, start.guessed || curve->basis == RW_BASIS_GUESS};
    if (isfinite(start.time))
        take_place(forecast, member, ranks, start.time);
}

void rw_holds_forecast(RwHolds *holds, const RwCluster *cluster, double now)
{
    if (holds->kept == 0 || now <= holds->forecast_expires)
        return;
    g_autoptr(GHashTable) batches = g_hash_table_new_full(NULL, NULL, NULL, progress_free);
    Forecast forecast = {holds, cluster->model, fmax((double)rw_cluster_cores(cluster), 1), now,
                         batches};
    for (const GList *link = holds->order.head; link != NULL; link = link->next) {
        Member *member = link->data;
        const RwJob *job = member->job;
        member->end = member->kept ? (Moment){INFINITY} : end_of(job, now);
        if (!member->kept)
            take_place(&forecast, member, job->record->ranks ?: job->waiting.ranks,
                       fmax(job->waiting.start_time, now));
    }
    for (const GList *link = holds->order.head; link != NULL; link = link->next) {
        Member *member = link->data;
        if (member->kept)
            play_kept(&forecast, member);
        if (member->batch != NULL) {
            Progress *progress = progress_of(&forecast, member->batch);
            progress->last_end = later(progress->last_end, member->end);
        }
    }
    holds->forecast_expires = now + holds->order.length / JOBS_PER_SECOND;
}
