#include "coordinator/core/core.h"

#include "coordinator/core/admit.h"
#include "coordinator/core/explain.h"
#include "coordinator/core/holds.h"
#include "coordinator/core/place/company.h"
#include "coordinator/core/place/habits.h"
#include "coordinator/core/policy.h"
#include "coordinator/core/power/caps.h"
#include "coordinator/core/power/meter.h"
#include "coordinator/core/power/verdict.h"
#include "coordinator/core/resize.h"
#include "coordinator/core/roster.h"

enum {
    /* In a list, jobs are weighed as far back as this over the number of nodes. */
    WEIGHED_IN_LIST = 10000
};

struct RwCore {
    RwCluster *cluster;
    RwModel *model;
    GHashTable *jobs;   /* ID -> RwJob, owned */
    GHashTable *by_key; /* submitter's key -> RwJob */
    RwRoster *roster;
    RwPolicy *policy;
    RwHolds *holds;
    uint64_t last_serial;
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
        .roster = rw_roster_new(),
        .last_serial = last_serial,
        .effects = {g_ptr_array_new_with_free_func(rw_message_free), g_ptr_array_new(),
                    g_hash_table_new(NULL, NULL)},
    };
    core->policy = rw_policy_new(core->cluster, core->model);
    core->cluster->model = core->model;
    core->holds = rw_holds_new(core->jobs);
    return core;
}

void rw_core_free(RwCore *core)
{
    g_ptr_array_unref(core->effects.events);
    g_ptr_array_unref(core->effects.profiles);
    g_hash_table_unref(core->effects.nodes);
    rw_policy_free(core->policy);
    rw_holds_free(core->holds);
    rw_roster_free(core->roster);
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

RwOwners *rw_core_owners(const RwCore *core)
{
    return rw_policy_owners(core->policy);
}

/* An unfinished job is held back, in the queue or on the cluster. */
static void enter(RwCore *core, RwJob *job, double now)
{
    job->waiting = (RwWaiting){0};
    job->waiting_since = MAX(job->waiting_since, job->record->release_time);
    if (job->record->state == RW__JOB__STATE__QUEUED && rw_holds_keep(core->holds, job))
        return;
    if (!rw_job_has_ended(job->record))
        rw_policy_enter(core->policy, job, now);
}

static void leave(RwCore *core, RwJob *job, double now)
{
    if (!rw_holds_drop(core->holds, job) && !rw_job_has_ended(job->record))
        rw_policy_leave(core->policy, job, now);
}

static RwJob *add_job(RwCore *core, Rw__Job *record)
{
    RwJob *job = rw_policy_new_job(core->policy, record);
    g_hash_table_insert(core->jobs, record->id, job);
    if (*record->key != '\0')
        g_hash_table_replace(core->by_key, record->key, job);
    rw_roster_add(core->roster, job);
    rw_holds_add(core->holds, job);
    enter(core, job, MAX(record->submit_time, record->start_time));
    return job;
}

static void remove_job(RwCore *core, RwJob *job)
{
    rw_holds_remove(core->holds, job);
    rw_roster_remove(core->roster, job);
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

GPtrArray *rw_core_list(const RwCore *core)
{
    return rw_roster_list(core->roster);
}

size_t rw_core_count(const RwCore *core)
{
    return rw_policy_queue_length(core->policy) + core->cluster->holders->len +
           rw_holds_count(core->holds);
}

uint64_t rw_core_next_serial(const RwCore *core)
{
    return core->last_serial + 1;
}

bool rw_core_has_queue(const RwCore *core)
{
    return rw_policy_queue_length(core->policy) > 0;
}

void rw_core_forecast(const RwCore *core, double now)
{
    rw_policy_forecast(core->policy, now);
    rw_holds_forecast(core->holds, core->cluster, now);
}

char *rw_core_explain_wait(const RwCore *core, const RwJob *job, double now)
{
    const char *earlier = job->record->reason;
    g_autofree char *wait =
        rw_holds_explain(core->holds, job, now) ?: rw_explain_wait(job, core->cluster, now);
    return g_strconcat(earlier, *earlier != '\0' ? "; " : "", wait, NULL);
}

Rw__Job *rw_core_describe(const RwCore *core, const RwJob *job, double now)
{
    Rw__Job *shown = rw_record_publish(job->record);
    shown->progress = job->progress.done;
    shown->energy = shown->energy ?: rw_meter_energy(job);
    if (rw_job_is_in_line(job))
        RW_REPLACE(shown->decision,
                   rw_policy_foresee(core->policy, rw_core_find(core, shown->id), now));
    else if (shown->state == RW__JOB__STATE__QUEUED)
        rw_core_forecast(core, now);
    if (shown->state == RW__JOB__STATE__QUEUED) {
        rw_take_string(&shown->reason, rw_core_explain_wait(core, job, now));
        shown->estimated_start_time = job->waiting.start_time;
    }
    return shown;
}

Rw__Job *rw_core_describe_in_list(const RwCore *core, RwJob *job, double now)
{
    if (rw_job_is_in_line(job))
        rw_policy_locate(core->policy, job, now);
    if (!rw_job_is_in_line(job) ||
        (uint64_t)job->waiting.position * core->cluster->nodes->len <= WEIGHED_IN_LIST)
        return rw_core_describe(core, job, now);
    Rw__Job *shown = rw_record_publish(job->record);
    bool stuck = rw_policy_is_stuck(core->policy, job);
    rw_take_string(&shown->reason, rw_explain_briefly(job, stuck, now));
    shown->estimated_start_time = stuck ? 0 : job->waiting.start_time;
    return shown;
}

bool rw_core_has_foreseen(const RwCore *core, const RwJob *job)
{
    return rw_policy_has_foreseen(core->policy, job);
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
    leave(core, job, now);
    note(core, job, event, now);
    enter(core, job, now);
}

static Rw__Request *admit_copy(const RwCore *core, const char *owner, const Rw__Request *asked,
                               GError **error)
{
    rw_auto Rw__Request *request = rw_message_copy(asked) ?: RW_NEW(request);
    bool admitted = rw_admit(request, core->cluster, error) &&
                    rw_policy_check_limit(core->policy, owner, request, error) &&
                    rw_verdict_admit(request, core->cluster, error);
    return admitted ? g_steal_pointer(&request) : NULL;
}

RwJob *rw_core_submit(RwCore *core, const Rw__JobEvent__Submitted *submission, double now,
                      GError **error)
{
    rw_auto Rw__Request *request = admit_copy(core, submission->owner, submission->request, error);
    if (request == NULL)
        return NULL;
    Rw__JobEvent__Submitted admitted = *submission;
    admitted.request = request;

    g_autofree char *id = g_strdup_printf("%" G_GUINT64_FORMAT, ++core->last_serial);
    Rw__Job *record = RW_NEW(job);
    emit(core, record, id, EVENT(SUBMITTED, submitted, &admitted), now);
    RwJob *job = add_job(core, record);
    rw_demand_note_submission(job);
    return job;
}

Rw__Plan *rw_core_plan(RwCore *core, const char *owner, const Rw__Request *request, double now,
                       GError **error)
{
    rw_auto Rw__Job *record = RW_NEW(job);
    record->request = admit_copy(core, owner, request, error);
    if (record->request == NULL)
        return NULL;
    record->submit_time = now;
    rw_set_string(&record->owner, owner);
    g_autoptr(RwJob) job = rw_policy_new_job(core->policy, g_steal_pointer(&record));
    job->serial = core->last_serial + 1;
    return rw_policy_plan(core->policy, job, now, error);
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

static bool is_held(const Rw__Job *record)
{
    return record->state == RW__JOB__STATE__QUEUED ? record->held : record->size_held;
}

void rw_core_hold(RwCore *core, RwJob *job, bool held, double now)
{
    Rw__JobEvent__Held hold = RW__JOB_EVENT__HELD__INIT;
    Rw__JobEvent__Released release = RW__JOB_EVENT__RELEASED__INIT;
    if (!rw_job_has_ended(job->record) && is_held(job->record) != held)
        move(core, job, held ? EVENT(HELD, held, &hold) : EVENT(RELEASED, released, &release), now);
}

void rw_core_impose_hold(RwCore *core, RwJob *job, double now)
{
    Rw__JobEvent__Held hold = RW__JOB_EVENT__HELD__INIT;
    hold.by_operator = true;
    if (!rw_job_has_ended(job->record) && !job->record->held_by_operator)
        move(core, job, EVENT(HELD, held, &hold), now);
}

static void prioritize(RwCore *core, RwJob *job, int32_t priority, bool by_operator, double now)
{
    Rw__JobEvent__Prioritized prioritized = RW__JOB_EVENT__PRIORITIZED__INIT;
    prioritized.priority = priority;
    prioritized.by_operator = by_operator;
    bool is_new = priority != rw_job_request(job)->priority ||
                  (by_operator && priority != job->record->highest_priority);
    if (job->record->state != RW__JOB__STATE__QUEUED || !is_new)
        return;
    /* Not a move: a job that has met its conditions keeps its turn, and the time it has waited. */
    bool in_line = rw_job_is_in_line(job);
    if (in_line)
        rw_policy_leave(core->policy, job, now);
    note(core, job, EVENT(PRIORITIZED, prioritized, &prioritized), now);
    job->waiting = (RwWaiting){0};
    if (in_line)
        rw_policy_enter(core->policy, job, now);
}

void rw_core_prioritize(RwCore *core, RwJob *job, int32_t priority, double now)
{
    prioritize(core, job, priority, false, now);
}

void rw_core_impose_priority(RwCore *core, RwJob *job, int32_t priority, double now)
{
    prioritize(core, job, priority, true, now);
}

static void requeue(RwCore *core, RwJob *job, const char *reason, bool lost, double now)
{
    Rw__JobEvent__Requeued requeued = RW__JOB_EVENT__REQUEUED__INIT;
    requeued.reason = (char *)reason;
    requeued.lost = lost;
    rw_message_clear(&job->company);
    rw_meter_reset(job);
    if (job->record->cancelling)
        end_cancelled(core, job, now);
    else if (job->record->state != RW__JOB__STATE__QUEUED && !rw_job_has_ended(job->record))
        move(core, job, EVENT(REQUEUED, requeued, &requeued), now);
    job->progress = job->first_progress = (RwMilestone){0};
}

void rw_core_requeue(RwCore *core, RwJob *job, const char *reason, double now)
{
    requeue(core, job, reason, false, now);
}

bool rw_core_offer_resize(RwCore *core, RwJob *job, uint32_t ranks, const uint32_t *rooms,
                          const char *reason, double now, GError **error)
{
    rw_auto Rw__Allocation *allocation = rw_resize_place(job, ranks, core->cluster, rooms, error);
    if (allocation == NULL || !rw_verdict_resize(job, allocation, core->cluster, error))
        return false;
    Rw__JobEvent__ResizeOffered offered = RW__JOB_EVENT__RESIZE_OFFERED__INIT;
    offered.allocation = allocation;
    offered.reason = (char *)reason;
    move(core, job, EVENT(RESIZE_OFFERED, resize_offered, &offered), now);
    return true;
}

void rw_core_confirm_resize(RwCore *core, RwJob *job, double pause_seconds, double now)
{
    Rw__JobEvent__Resized resized = RW__JOB_EVENT__RESIZED__INIT;
    resized.pause_seconds = pause_seconds;
    if (job->record->offer == NULL)
        return;
    job->first_progress = (RwMilestone){0};
    move(core, job, EVENT(RESIZED, resized, &resized), now);
}

void rw_core_abandon_resize(RwCore *core, RwJob *job, const char *reason, double now)
{
    Rw__JobEvent__ResizeAbandoned abandoned = RW__JOB_EVENT__RESIZE_ABANDONED__INIT;
    abandoned.reason = (char *)reason;
    if (job->record->offer != NULL)
        move(core, job, EVENT(RESIZE_ABANDONED, resize_abandoned, &abandoned), now);
}

void rw_core_progress(RwCore *core, RwJob *job, double done, double now)
{
    if (job->record->state != RW__JOB__STATE__RUNNING || now <= job->progress.time)
        return;
    rw_job_note_progress(job, (RwMilestone){done, now});
    rw_cluster_expect(core->cluster, job, now + rw_job_seconds_left(job, now));
}

static void note_profile(RwCore *core, Rw__Profile *profile)
{
    if (!g_ptr_array_find(core->effects.profiles, profile, NULL))
        g_ptr_array_add(core->effects.profiles, profile);
}

static void learn_run(RwCore *core, const Rw__Request *request, RwPace pace, uint64_t peak_memory)
{
    Rw__Profile__Run run = RW__PROFILE__RUN__INIT;
    run.input = request->input;
    /* A fixed size may be one point of a scaling study, and is no sign of another input. */
    if (*request->input != '\0' || request->min_ranks < request->max_ranks)
        run.preferred_ranks = request->preferred_ranks;
    run.time_limit = request->time_limit;
    run.ranks = pace.ranks;
    run.seconds = pace.seconds;
    run.peak_memory = peak_memory;
    if (*request->app != '\0')
        note_profile(core, rw_model_learn(core->model, request->app, &run));
}

/* The outcome of a run at several sizes says nothing of any one, but its progress may. */
static void learn(RwCore *core, const RwJob *job, const Rw__Outcome *outcome)
{
    if (job->record->n_allocations > 1) {
        for (size_t i = 0; i < job->paces.count; i++)
            learn_run(core, rw_job_request(job), job->paces.at[i], 0);
        return;
    }
    RwPace pace = {job->record->ranks, outcome->run_seconds / rw_job_slowdown(job)};
    learn_run(core, rw_job_request(job), pace, outcome->peak_memory);
    rw_habits_learn(core->model, job, outcome, core->effects.profiles);
    rw_meter_learn(job, core->model);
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
    rw_company_part(job, core->cluster, now);
    if (outcome->lost && rw_record_survives_loss(job->record)) {
        requeue(core, job, outcome->reason, true, now);
        return;
    }
    rw_auto Rw__Energy *sampled = rw_meter_energy(job);
    Rw__Outcome whole = *outcome;
    whole.energy = outcome->energy ?: sampled;
    move(core, job, EVENT(ENDED, ended, &whole), now);
    if (whole.energy != NULL)
        whole.run_seconds *= rw_uncapped_part(whole.energy->lost_seconds, whole.run_seconds);
    if (job->record->state == RW__JOB__STATE__SUCCEEDED && job->record->n_allocations > 0)
        learn(core, job, &whole);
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

static void resize(RwJob *job, uint32_t ranks, const uint32_t *rooms, const char *reason,
                   void *data)
{
    const Moment *moment = data;
    rw_core_offer_resize(moment->core, job, ranks, rooms, reason, moment->now, NULL);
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
    if (hopeless != NULL) {
        rw_core_give_up(moment->core, job, hopeless, moment->now);
        return;
    }
    job->waiting_since = moment->now;
    rw_policy_enter(moment->core->policy, job, moment->now);
}

static bool any_has_failed(const RwCore *core)
{
    RW_EACH (Rw__JobEvent, event, core->effects.events)
        if (event->kind_case == RW__JOB_EVENT__KIND_ENDED &&
            rw_outcome_state(event->ended) != RW__JOB__STATE__SUCCEEDED)
            return true;
    return false;
}

void rw_core_pass_on_failures(RwCore *core, double now)
{
    if (any_has_failed(core))
        rw_holds_review(core->holds, true, end_hold, &(Moment){core, now});
}

bool rw_core_schedule(RwCore *core, double now)
{
    rw_holds_review(core->holds, any_has_failed(core), end_hold, &(Moment){core, now});
    bool more =
        rw_policy_schedule(core->policy, now, &(RwActions){start, resize, &(Moment){core, now}});
    rw_caps_review(core->cluster, rw_policy_queue_length(core->policy), core->effects.nodes);
    return more;
}

double rw_core_next_chance(const RwCore *core, double now)
{
    return rw_policy_next_chance(core->policy, now);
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
            leave(core, job, event->time);
            remove_job(core, job);
        } else if (job != NULL) {
            g_ptr_array_add(kept, rw_message_copy(event));
        }
    }
    g_ptr_array_unref(core->effects.events);
    core->effects.events = kept;
}
