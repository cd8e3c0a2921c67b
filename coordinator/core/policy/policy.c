#include "coordinator/core/policy/policy.h"

#include <math.h>

#include "common/error.h"
#include "coordinator/core/place/account.h"
#include "coordinator/core/policy/explain.h"
#include "coordinator/core/policy/forecast.h"
#include "coordinator/core/power/budget.h"
#include "coordinator/core/resize/readiness.h"

enum {
    /* What one pass may spend on bringing curves up to date. */
    MOST_CHECKED = 256,
    MOST_PREDICTED = 32,
    /* A curve that rests on many runs is kept until one more has come for each so many of them. */
    RUNS_PER_NEW_RUN = 4,
    /* Likewise, a forecast is kept for one change in the queue, and for a second, for so many jobs.
     */
    JOBS_PER_CHANGE = 32,
    JOBS_PER_SECOND = 2000,
};

/* Of the nodes, as they were at the last pass or forecast. */
typedef struct {
    guint nodes;
    int64_t cores, open_cores;
    double memory_per_core; /* the least of any node */
} Census;

struct RwPolicy {
    RwCluster *cluster;
    const RwModel *model;
    RwOwners *owners;
    RwQueue *queue;
    GPtrArray *resizable; /* of RwJob: those of the holders that are */
    RwDemand demand;
    bool unfinished; /* the last pass */

    GQueue rotation; /* the jobs that have entered; the head is the next to be checked */
    guint unchecked;
    uint64_t model_version;
    guint nodes; /* after a restart, jobs come back before any node does */
    Census census;

    struct {
        GPtrArray *order; /* of RwJob, by position; NULL where one has left */
        uint64_t changes; /* since it was made */
        double time, last_start;
    } forecast;
};

RwPolicy *rw_policy_new(RwCluster *cluster, const RwModel *model)
{
    RwPolicy *policy = g_new(RwPolicy, 1);
    *policy = (RwPolicy){cluster,
                         model,
                         rw_owners_new(),
                         rw_queue_new(),
                         g_ptr_array_new(),
                         .census.memory_per_core = INFINITY,
                         .forecast.order = g_ptr_array_new()};
    return policy;
}

void rw_policy_free(RwPolicy *policy)
{
    g_ptr_array_unref(policy->resizable);
    g_ptr_array_unref(policy->forecast.order);
    rw_queue_free(policy->queue);
    rw_owners_free(policy->owners);
    g_free(policy);
}

RwOwners *rw_policy_owners(const RwPolicy *policy)
{
    return policy->owners;
}

uint32_t rw_policy_queue_length(const RwPolicy *policy)
{
    return rw_queue_length(policy->queue);
}

bool rw_policy_check_limit(RwPolicy *policy, const char *owner, const Rw__Request *request,
                           GError **error)
{
    g_auto(RwSizes) sizes = {0};
    rw_sizes_init(&sizes, request->min_ranks, request->max_ranks, request->sizes, NULL);
    int64_t cores = (int64_t)rw_sizes_ceiling(&sizes, 1) * request->cores_per_rank;
    int64_t limit = rw_owners_get(policy->owners, owner)->max_cores;
    return cores <= limit || rw_fail(error, RW_ERROR_NEVER_FITS,
                                     "the job can never fit: it needs %" G_GINT64_FORMAT
                                     " cores, and %s may hold %" G_GINT64_FORMAT,
                                     cores, owner, limit);
}

static void take_census(RwPolicy *policy)
{
    Census census = {policy->cluster->nodes->len, .memory_per_core = INFINITY};
    RW_EACH (RwNode, node, policy->cluster->nodes) {
        census.cores += node->capacity.cores;
        census.open_cores += rw_node_is_open(node) ? node->capacity.cores : 0;
        if (node->capacity.cores > 0)
            census.memory_per_core = MIN(census.memory_per_core, (double)node->capacity.memory /
                                                                     (double)node->capacity.cores);
    }
    policy->census = census;
}

/* What a rank can count on wherever it goes: what it asked for, or its cores' part of a node. */
static double memory_for_a_rank(const RwPolicy *policy, const Rw__Request *request)
{
    return request->memory_per_rank > 0 ? (double)request->memory_per_rank
                                        : policy->census.memory_per_core * request->cores_per_rank;
}

/* Memory only keeps us from shrinking a job: the preferred size is the user's own choice. */
static uint32_t fewest_by_memory(const RwPolicy *policy, const RwJob *job)
{
    const Rw__Request *request = rw_job_request(job);
    if (job->curve.memory_divided == 0)
        return 0;
    double room = memory_for_a_rank(policy, request) - job->curve.memory_fixed;
    double ranks = room > 0 ? ceil(job->curve.memory_divided / room) : INFINITY;
    return (uint32_t)MIN(ranks, request->preferred_ranks);
}

static void predict(const RwPolicy *policy, RwJob *job)
{
    job->curve = rw_model_predict(policy->model, rw_job_request(job));
    job->model_version = rw_model_version(policy->model, rw_job_request(job)->app);
    job->fewest_by_memory = fewest_by_memory(policy, job);
    rw_job_reckon(job);
}

static bool is_stale(const RwPolicy *policy, const RwJob *job)
{
    uint64_t version = rw_model_version(policy->model, rw_job_request(job)->app);
    return version - job->model_version > job->curve.runs / RUNS_PER_NEW_RUN ||
           job->fewest_by_memory != fewest_by_memory(policy, job);
}

RwJob *rw_policy_new_job(RwPolicy *policy, Rw__Job *record)
{
    RwJob *job = rw_job_new(record);
    if (policy->census.nodes != policy->cluster->nodes->len)
        take_census(policy);
    job->owner = rw_owners_get(policy->owners, record->owner);
    predict(policy, job);
    return job;
}

/* The owner pays in advance for the time that is expected, and settles when the job leaves. */
static void charge_until(RwJob *job, double time, double now)
{
    double core_seconds = (double)rw_job_held_cores(job) * (time - job->charged_until);
    rw_owner_charge(job->owner, core_seconds, job->record->start_time ?: now, now);
    job->charged_until = time;
}

static void enter_cluster(RwPolicy *policy, RwJob *job, double now)
{
    if (rw_job_is_resizable(job))
        g_ptr_array_add(policy->resizable, job);
    job->expected_end = now + rw_job_seconds_left(job, now);
    job->charged_until = now;
    charge_until(job, job->expected_end, now);
    job->owner->cores += rw_job_held_cores(job);
    rw_cluster_claim(policy->cluster, job);
}

static void leave_cluster(RwPolicy *policy, RwJob *job, double now)
{
    if (rw_job_is_resizable(job))
        g_ptr_array_remove(policy->resizable, job);
    charge_until(job, now, now);
    job->owner->cores -= rw_job_held_cores(job);
    rw_cluster_release(policy->cluster, job);
}

void rw_policy_enter(RwPolicy *policy, RwJob *job, double now)
{
    if (rw_job_is_resizable(job) && job->record->offer == NULL)
        rw_job_reckon(job);
    if (job->record->state != RW__JOB__STATE__QUEUED) {
        enter_cluster(policy, job, now);
    } else {
        if (is_stale(policy, job))
            predict(policy, job);
        rw_queue_add(policy->queue, job, now);
    }
    rw_demand_count(&policy->demand, job, 1, now);
    g_queue_push_tail_link(&policy->rotation, &job->in_rotation);
    policy->forecast.changes++;
}

void rw_policy_leave(RwPolicy *policy, RwJob *job, double now)
{
    if (rw_policy_has_foreseen(policy, job))
        policy->forecast.order->pdata[job->waiting.position - 1] = NULL;
    if (job->record->state != RW__JOB__STATE__QUEUED)
        leave_cluster(policy, job, now);
    else
        rw_queue_remove(policy->queue, job);
    rw_demand_count(&policy->demand, job, -1, now);
    g_queue_unlink(&policy->rotation, &job->in_rotation);
    policy->forecast.changes++;
}

static void expect_anew(RwPolicy *policy, RwJob *job, double now)
{
    rw_cluster_expect(policy->cluster, job, now + rw_job_seconds_left(job, now));
}

/* Goes round the jobs, a few at a time, after the model has learned something or a node has come.
 */
static void refresh_curves(RwPolicy *policy, double now)
{
    uint64_t version = rw_model_version(policy->model, NULL);
    guint jobs = policy->rotation.length;
    bool news = version != policy->model_version || policy->cluster->nodes->len != policy->nodes;
    policy->unchecked = news ? jobs : MIN(policy->unchecked, jobs);
    policy->model_version = version;
    policy->nodes = policy->cluster->nodes->len;

    for (int checked = 0, predicted = 0;
         policy->unchecked > 0 && checked < MOST_CHECKED && predicted < MOST_PREDICTED;
         policy->unchecked--, checked++) {
        RwJob *job = g_queue_pop_head_link(&policy->rotation)->data;
        g_queue_push_tail_link(&policy->rotation, &job->in_rotation);
        if (!is_stale(policy, job))
            continue;
        predict(policy, job);
        predicted++;
        policy->forecast.changes++;
        if (rw_job_is_in_line(job))
            rw_queue_update(policy->queue, job, now);
        else
            expect_anew(policy, job, now);
    }
}

static RwPass pass_at(RwPolicy *policy, double now)
{
    return (RwPass){policy->cluster, policy->queue, &policy->demand, policy->resizable, now};
}

static RwPass catch_up(RwPolicy *policy, double now)
{
    const GPtrArray *holders = policy->cluster->holders;
    take_census(policy);
    refresh_curves(policy, now);
    rw_queue_age(policy->queue, now);
    while (holders->len > 0 && ((RwJob *)holders->pdata[0])->expected_end <= now)
        expect_anew(policy, holders->pdata[0], now);
    return pass_at(policy, now);
}

bool rw_policy_schedule(RwPolicy *policy, double now, const RwActions *actions)
{
    if (rw_queue_length(policy->queue) == 0 && policy->resizable->len == 0)
        return false;
    RwPass pass = catch_up(policy, now);
    if (!policy->unfinished)
        rw_queue_review_stuck(policy->queue, policy->census.open_cores, now);
    return policy->unfinished = rw_pass_run(&pass, actions);
}

double rw_policy_next_chance(const RwPolicy *policy, double now)
{
    return rw_readiness_next_chance(policy->resizable, now);
}

void rw_policy_forecast(RwPolicy *policy, double now)
{
    uint32_t length = MIN(rw_queue_length(policy->queue), RW_FORECAST_JOBS);
    if (policy->forecast.changes <= length / JOBS_PER_CHANGE &&
        now - policy->forecast.time <= (double)length / JOBS_PER_SECOND)
        return;
    RwPass pass = catch_up(policy, now);
    policy->forecast.last_start = rw_forecast_head(&pass, policy->forecast.order);
    policy->forecast.time = now;
    policy->forecast.changes = 0;
}

bool rw_policy_has_foreseen(const RwPolicy *policy, const RwJob *job)
{
    const GPtrArray *order = policy->forecast.order;
    uint32_t position = job->waiting.position;
    return position > 0 && position <= order->len && order->pdata[position - 1] == job;
}

GPtrArray *rw_policy_list_foreseen(const RwPolicy *policy)
{
    const GPtrArray *order = policy->forecast.order;
    GPtrArray *jobs = g_ptr_array_sized_new(order->len);
    for (guint i = 0; i < order->len; i++)
        if (order->pdata[i] != NULL)
            g_ptr_array_add(jobs, order->pdata[i]);
    return jobs;
}

void rw_policy_locate(RwPolicy *policy, RwJob *job, double now)
{
    uint32_t length = rw_queue_length(policy->queue);
    rw_policy_forecast(policy, now);
    if (length > RW_FORECAST_JOBS && !rw_policy_has_foreseen(policy, job))
        rw_forecast_roughly(policy->queue, job, policy->census.cores, now);
    else if (job->waiting.position == 0)
        job->waiting = (RwWaiting){length, .start_time = policy->forecast.last_start};
}

bool rw_policy_is_stuck(const RwPolicy *policy, const RwJob *job)
{
    return rw_queue_is_stuck(policy->queue, job);
}

Rw__Decision *rw_policy_foresee(RwPolicy *policy, RwJob *job, double now)
{
    rw_policy_locate(policy, job, now);
    RwSizing sizing;
    RwPass pass = pass_at(policy, now);
    if (!rw_pass_preview(&pass, job, &sizing, NULL))
        return NULL;
    return rw_explain_decision(job, &sizing, NULL, policy->cluster);
}

static Rw__Plan *plan_entered(const RwPass *pass, RwJob *job, GError **error)
{
    rw_auto Rw__Allocation *allocation = NULL;
    RwSizing sizing;
    rw_forecast_one(pass, job);
    if (!rw_pass_preview(pass, job, &sizing, &allocation)) {
        g_set_error(error, RW_ERROR, RW_ERROR_UNAVAILABLE, "the job needs a node that is offline%s",
                    rw_budget_binds(pass->cluster->budget) ? ", or power that other programs draw"
                                                           : "");
        return NULL;
    }
    Rw__Plan *plan = RW_NEW(plan);
    plan->ranks = rw_sizing_choice(&sizing)->ranks;
    plan->wait_seconds = rw_sizing_choice(&sizing)->wait_seconds;
    plan->decision = rw_explain_decision(job, &sizing, allocation, pass->cluster);
    rw_allocation_list_bindings(allocation, &plan->n_placement, &plan->placement);
    plan->drawing = rw_account_draw(allocation, pass->cluster, plan->wait_seconds > 0);
    plan->n_drawing = g_strv_length(plan->drawing);
    if (plan->wait_seconds > 0)
        rw_take_string(&plan->reason, rw_explain_wait(job, pass->cluster, pass->now));
    return plan;
}

Rw__Plan *rw_policy_plan(RwPolicy *policy, RwJob *job, double now, GError **error)
{
    RwPass pass = catch_up(policy, now);
    rw_policy_enter(policy, job, now);
    Rw__Plan *plan = plan_entered(&pass, job, error);
    rw_policy_leave(policy, job, now);
    return plan;
}
