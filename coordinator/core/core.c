#include "coordinator/core/core.h"

#include "coordinator/core/admit.h"
#include "coordinator/core/core_internal.h"
#include "coordinator/core/power/caps.h"
#include "coordinator/core/power/verdict.h"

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

void rw_core_note(RwCore *core, RwJob *job, Rw__JobEvent event, double now)
{
    touch_nodes(core, job);
    emit(core, job->record, job->record->id, event, now);
    touch_nodes(core, job);
}

void rw_core_move(RwCore *core, RwJob *job, Rw__JobEvent event, double now)
{
    leave(core, job, now);
    rw_core_note(core, job, event, now);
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

typedef struct {
    RwCore *core;
    double now;
} Moment;

static void start(RwJob *job, Rw__Allocation *allocation, Rw__Decision *decision, void *data)
{
    const Moment *moment = data;
    rw_core_allocate(moment->core, job, allocation, decision, moment->now);
}

static void resize(RwJob *job, uint32_t ranks, const uint32_t *rooms, const char *reason,
                   void *data)
{
    const Moment *moment = data;
    rw_core_offer_resize(moment->core, job, ranks, rooms, reason, moment->now, NULL);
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

void rw_core_touch_node(RwCore *core, RwNode *node)
{
    g_hash_table_add(core->effects.nodes, node);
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
