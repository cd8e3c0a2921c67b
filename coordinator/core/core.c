#include "coordinator/core/core.h"

#include <math.h>

#include "coordinator/core/admit.h"
#include "coordinator/core/explain.h"
#include "coordinator/core/holds.h"
#include "coordinator/core/pass.h"

static const double AVERAGING_SECONDS = 24 * 3600;

struct RwCore {
    RwCluster *cluster;
    RwModel *model;
    GHashTable *jobs;   /* ID -> RwJob, owned */
    GHashTable *by_key; /* submitter's key -> RwJob */
    GPtrArray *queue;   /* in no order */
    RwHolds *holds;
    uint64_t last_serial;
    double usual_jobs, averaged_until;
    RwEffects effects;
};

RwCore *rw_core_new(uint64_t last_serial)
{
    RwCore *core = g_new(RwCore, 1);
    *core = (RwCore){
        .cluster = rw_cluster_new(),
        .model = rw_model_new(),
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)rw_job_free),
        .by_key = g_hash_table_new(g_str_hash, g_str_equal),
        .queue = g_ptr_array_new(),
        .last_serial = last_serial,
        .effects = {g_ptr_array_new_with_free_func(rw_message_free), g_ptr_array_new(),
                    g_hash_table_new(NULL, NULL)},
    };
    core->holds = rw_holds_new(core->jobs);
    return core;
}

void rw_core_free(RwCore *core)
{
    g_ptr_array_unref(core->effects.events);
    g_ptr_array_unref(core->effects.profiles);
    g_hash_table_unref(core->effects.nodes);
    g_ptr_array_unref(core->queue);
    rw_holds_free(core->holds);
    g_hash_table_unref(core->by_key);
    g_hash_table_unref(core->jobs);
    rw_cluster_free(core->cluster);
    rw_model_free(core->model);
    g_free(core);
}

RwCluster *rw_core_cluster(const RwCore *core)
{
    return core->cluster;
}

/* An unfinished job is held back, in the queue or on the cluster. */
static void enter(RwCore *core, RwJob *job)
{
    job->waiting = (RwWaiting){0};
    if (job->record->state == RW__JOB__STATE__QUEUED && rw_holds_keep(core->holds, job))
        return;
    if (job->record->state == RW__JOB__STATE__QUEUED)
        g_ptr_array_add(core->queue, job);
    else if (!rw_job_has_ended(job->record))
        rw_cluster_claim(core->cluster, job);
}

static void leave(RwCore *core, RwJob *job)
{
    if (rw_holds_drop(core->holds, job))
        return;
    if (job->record->state == RW__JOB__STATE__QUEUED)
        g_ptr_array_remove_fast(core->queue, job);
    else
        rw_cluster_release(core->cluster, job);
}

static RwJob *add_job(RwCore *core, Rw__Job *record)
{
    RwJob *job = rw_job_new(record, core->model);
    g_hash_table_insert(core->jobs, record->id, job);
    if (*record->key != '\0')
        g_hash_table_replace(core->by_key, record->key, job);
    rw_holds_add(core->holds, job);
    enter(core, job);
    return job;
}

static void remove_job(RwCore *core, RwJob *job)
{
    rw_holds_remove(core->holds, job);
    g_hash_table_remove(core->by_key, job->record->key);
    g_hash_table_remove(core->jobs, job->record->id);
}

void rw_core_restore_profile(RwCore *core, Rw__Profile *profile)
{
    rw_model_restore(core->model, profile);
}

void rw_core_restore_job(RwCore *core, Rw__Job *record)
{
    add_job(core, record);
}

RwJob *rw_core_find(const RwCore *core, const char *id)
{
    return g_hash_table_lookup(core->jobs, id);
}

RwJob *rw_core_find_by_key(const RwCore *core, const char *key)
{
    return g_hash_table_lookup(core->by_key, key);
}

static int by_serial(gconstpointer a, gconstpointer b)
{
    return (*(RwJob *const *)a)->serial < (*(RwJob *const *)b)->serial ? -1 : 1;
}

GPtrArray *rw_core_list(const RwCore *core)
{
    GPtrArray *jobs = g_ptr_array_sized_new(g_hash_table_size(core->jobs));
    GHashTableIter each;
    gpointer job;
    for (g_hash_table_iter_init(&each, core->jobs); g_hash_table_iter_next(&each, NULL, &job);)
        g_ptr_array_add(jobs, job);
    g_ptr_array_sort(jobs, by_serial);
    return jobs;
}

static size_t count_contenders(const RwCore *core)
{
    return core->queue->len + core->cluster->holders->len;
}

size_t rw_core_count(const RwCore *core)
{
    return count_contenders(core) + rw_holds_count(core->holds);
}

uint64_t rw_core_next_serial(const RwCore *core)
{
    return core->last_serial + 1;
}

bool rw_core_has_queue(const RwCore *core)
{
    return core->queue->len > 0;
}

Rw__Job *rw_core_describe(const RwCore *core, const RwJob *job, double now)
{
    Rw__Job *shown = rw_record_publish(job->record);
    if (shown->state == RW__JOB__STATE__QUEUED) {
        g_autofree char *wait =
            rw_holds_explain(core->holds, job) ?: rw_explain_wait(job, core->cluster, now);
        rw_set_printf(&shown->reason, "%s%s%s", shown->reason, *shown->reason ? "; " : "", wait);
        shown->estimated_start_time = job->waiting.start_time;
    }
    return shown;
}

static void advance_average(RwCore *core, double now)
{
    if (core->averaged_until > 0 && now > core->averaged_until) {
        double weight = -expm1((core->averaged_until - now) / AVERAGING_SECONDS);
        core->usual_jobs += weight * ((double)count_contenders(core) - core->usual_jobs);
    }
    core->averaged_until = now;
}

#define EVENT(kind, field, value)                                                                  \
    ((Rw__JobEvent){PROTOBUF_C_MESSAGE_INIT(&rw__job_event__descriptor),                           \
                    .kind_case = RW__JOB_EVENT__KIND_##kind, .field = (value)})

static void emit(RwCore *core, Rw__Job *record, const char *id, Rw__JobEvent event, double now)
{
    event.job = (char *)id;
    event.time = now;
    g_ptr_array_add(core->effects.events, rw_message_copy(&event));
    if (!rw_record_apply(record, &event, NULL))
        g_return_if_reached();
}

static void touch_nodes(RwCore *core, const RwJob *job)
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    for (size_t i = 0; allocation != NULL && i < allocation->n_shares; i++) {
        RwNode *node = rw_cluster_find(core->cluster, allocation->shares[i]->node);
        if (node != NULL)
            g_hash_table_add(core->effects.nodes, node);
    }
}

/* For an event that leaves the job where it is, and one that moves it. */
static void note(RwCore *core, RwJob *job, Rw__JobEvent event, double now)
{
    touch_nodes(core, job);
    emit(core, job->record, job->record->id, event, now);
    touch_nodes(core, job);
}

static void move(RwCore *core, RwJob *job, Rw__JobEvent event, double now)
{
    advance_average(core, now);
    leave(core, job);
    note(core, job, event, now);
    enter(core, job);
}

static Rw__Request *admit_copy(const RwCore *core, const Rw__Request *asked, GError **error)
{
    rw_auto Rw__Request *request = rw_message_copy(asked) ?: RW_NEW(request);
    return rw_admit(request, core->cluster, error) ? g_steal_pointer(&request) : NULL;
}

RwJob *rw_core_submit(RwCore *core, const Rw__JobEvent__Submitted *submission, double now,
                      GError **error)
{
    rw_auto Rw__Request *request = admit_copy(core, submission->request, error);
    if (request == NULL)
        return NULL;
    Rw__JobEvent__Submitted admitted = *submission;
    admitted.request = request;

    g_autofree char *id = g_strdup_printf("%" G_GUINT64_FORMAT, ++core->last_serial);
    Rw__Job *record = RW_NEW(job);
    advance_average(core, now);
    emit(core, record, id, EVENT(SUBMITTED, submitted, &admitted), now);
    return add_job(core, record);
}

Rw__Plan *rw_core_plan(RwCore *core, const Rw__Request *request, double now, GError **error)
{
    rw_auto Rw__Job *record = RW_NEW(job);
    record->request = admit_copy(core, request, error);
    if (record->request == NULL)
        return NULL;
    record->submit_time = now;
    g_autoptr(RwJob) job = rw_job_new(g_steal_pointer(&record), core->model);
    job->serial = core->last_serial + 1;
    return rw_pass_plan(&(RwPass){core->cluster, core->usual_jobs, now}, core->queue, job, error);
}

void rw_core_started(RwCore *core, RwJob *job, double now)
{
    Rw__JobEvent__Started started = RW__JOB_EVENT__STARTED__INIT;
    if (job->record->state == RW__JOB__STATE__STARTING)
        note(core, job, EVENT(STARTED, started, &started), now);
}

void rw_core_give_up(RwCore *core, RwJob *job, const char *reason, double now)
{
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.cancelled = true;
    outcome.reason = (char *)reason;
    rw_core_ended(core, job, &outcome, now);
}

static void end_cancelled(RwCore *core, RwJob *job, double now)
{
    rw_core_give_up(core, job, "cancelled before it started", now);
}

void rw_core_cancel(RwCore *core, RwJob *job, double now)
{
    Rw__JobEvent__CancelRequested requested = RW__JOB_EVENT__CANCEL_REQUESTED__INIT;
    if (job->record->state == RW__JOB__STATE__QUEUED)
        end_cancelled(core, job, now);
    else if (!rw_job_has_ended(job->record) && !job->record->cancelling)
        note(core, job, EVENT(CANCEL_REQUESTED, cancel_requested, &requested), now);
}

void rw_core_hold(RwCore *core, RwJob *job, bool held, double now)
{
    Rw__JobEvent__Held hold = RW__JOB_EVENT__HELD__INIT;
    Rw__JobEvent__Released release = RW__JOB_EVENT__RELEASED__INIT;
    if (job->record->state == RW__JOB__STATE__QUEUED && job->record->held != held)
        move(core, job, held ? EVENT(HELD, held, &hold) : EVENT(RELEASED, released, &release), now);
}

void rw_core_prioritize(RwCore *core, RwJob *job, int32_t priority, double now)
{
    Rw__JobEvent__Prioritized prioritized = RW__JOB_EVENT__PRIORITIZED__INIT;
    prioritized.priority = priority;
    if (job->record->state == RW__JOB__STATE__QUEUED && rw_job_request(job)->priority != priority)
        move(core, job, EVENT(PRIORITIZED, prioritized, &prioritized), now);
}

void rw_core_requeue(RwCore *core, RwJob *job, const char *reason, double now)
{
    Rw__JobEvent__Requeued requeued = RW__JOB_EVENT__REQUEUED__INIT;
    requeued.reason = (char *)reason;
    if (job->record->cancelling)
        end_cancelled(core, job, now);
    else if (job->record->state != RW__JOB__STATE__QUEUED && !rw_job_has_ended(job->record))
        move(core, job, EVENT(REQUEUED, requeued, &requeued), now);
}

static void predict_again(RwCore *core, const GPtrArray *jobs, const char *app)
{
    RW_EACH (RwJob, job, jobs)
        if (g_str_equal(rw_job_request(job)->app, app))
            job->curve = rw_model_predict(core->model, rw_job_request(job));
}

static void note_profile(RwCore *core, Rw__Profile *profile)
{
    if (!g_ptr_array_find(core->effects.profiles, profile, NULL))
        g_ptr_array_add(core->effects.profiles, profile);
    predict_again(core, core->queue, profile->app);
    predict_again(core, core->cluster->holders, profile->app);
}

static void learn(RwCore *core, const RwJob *job, const Rw__Outcome *outcome)
{
    const Rw__Request *request = rw_job_request(job);
    Rw__Profile__Run run = RW__PROFILE__RUN__INIT;
    run.input = request->input;
    run.preferred_ranks = request->preferred_ranks;
    run.time_limit = request->time_limit;
    run.ranks = job->record->ranks;
    run.seconds = outcome->run_seconds;
    run.peak_memory = outcome->peak_memory;
    if (*request->app != '\0')
        note_profile(core, rw_model_learn(core->model, request->app, &run));
}

const RwModel *rw_core_model(const RwCore *core)
{
    return core->model;
}

bool rw_core_import(RwCore *core, const Rw__Profile *profile, GError **error)
{
    if (!rw_admit_profile(profile, error))
        return false;
    RW_EACH_FIELD (Rw__Profile__Run, run, profile, runs)
        note_profile(core, rw_model_learn(core->model, profile->app, run));
    return true;
}

bool rw_core_forget(RwCore *core, const char *app)
{
    Rw__Profile *profile = rw_model_forget(core->model, app);
    if (profile != NULL)
        note_profile(core, profile);
    return profile != NULL;
}

void rw_core_ended(RwCore *core, RwJob *job, const Rw__Outcome *outcome, double now)
{
    if (rw_job_has_ended(job->record))
        return;
    move(core, job, EVENT(ENDED, ended, (Rw__Outcome *)outcome), now);
    if (job->record->state == RW__JOB__STATE__SUCCEEDED && job->record->ranks > 0)
        learn(core, job, outcome);
}

typedef struct {
    RwCore *core;
    double now;
} Moment;

static void start(RwJob *job, Rw__Allocation *allocation, Rw__Decision *decision, void *data)
{
    const Moment *moment = data;
    Rw__JobEvent__Allocated allocated = RW__JOB_EVENT__ALLOCATED__INIT;
    allocated.allocation = allocation;
    allocated.decision = decision;
    move(moment->core, job, EVENT(ALLOCATED, allocated, &allocated), moment->now);
}

void rw_core_adopt(RwCore *core, RwJob *job, Rw__Allocation *allocation, double now)
{
    Rw__JobEvent__Allocated allocated = RW__JOB_EVENT__ALLOCATED__INIT;
    allocated.allocation = allocation;
    move(core, job, EVENT(ALLOCATED, allocated, &allocated), now);
}

void rw_core_touch_node(RwCore *core, RwNode *node)
{
    g_hash_table_add(core->effects.nodes, node);
}

static void end_hold(RwJob *job, const char *hopeless, void *data)
{
    const Moment *moment = data;
    if (hopeless != NULL)
        rw_core_give_up(moment->core, job, hopeless, moment->now);
    else
        g_ptr_array_add(moment->core->queue, job);
}

void rw_core_schedule(RwCore *core, double now)
{
    rw_holds_review(core->holds, end_hold, &(Moment){core, now});
    if (rw_core_has_queue(core))
        rw_pass_run(&(RwPass){core->cluster, core->usual_jobs, now}, core->queue, start,
                    &(Moment){core, now});
}

const RwEffects *rw_core_effects(const RwCore *core)
{
    return &core->effects;
}

void rw_core_settle(RwCore *core)
{
    RW_EACH (Rw__JobEvent, event, core->effects.events)
        if (event->kind_case == RW__JOB_EVENT__KIND_ENDED)
            remove_job(core, rw_core_find(core, event->job));
    g_ptr_array_set_size(core->effects.events, 0);
    g_ptr_array_set_size(core->effects.profiles, 0);
    g_hash_table_remove_all(core->effects.nodes);
}

void rw_core_retract_submissions(RwCore *core, uint64_t first_serial)
{
    GPtrArray *kept = g_ptr_array_new_with_free_func(rw_message_free);
    RW_EACH (Rw__JobEvent, event, core->effects.events) {
        RwJob *job = rw_core_find(core, event->job);
        if (event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED && job->serial >= first_serial) {
            leave(core, job);
            remove_job(core, job);
        } else if (job != NULL) {
            g_ptr_array_add(kept, rw_message_copy(event));
        }
    }
    g_ptr_array_unref(core->effects.events);
    core->effects.events = kept;
}
