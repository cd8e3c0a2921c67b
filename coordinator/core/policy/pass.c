#include "coordinator/core/policy/pass.h"

#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/place/place.h"
#include "coordinator/core/pods/workers.h"
#include "coordinator/core/policy/explain.h"
#include "coordinator/core/policy/packing.h"
#include "coordinator/core/power/headroom.h"
#include "coordinator/core/resize/elastic.h"

enum {
    MOST_PASSED_OVER = 256, /* jobs left waiting, after which a pass stops */
    MOST_YIELDS = 8,
    /* Among more, placement finds a job good neighbours without a change of order. */
    MOST_NODES_FOR_YIELDS = 256,
    /* Roughly, in nodes weighed for a start. It takes hundreds of nodes or starts to get there. */
    MOST_EFFORT = 50000,
    EFFORT_OF_A_JOB = 16,
};

typedef struct {
    const RwPass *pass;
    RwOutlook *outlook;
    RwTurns *turns;
    int64_t cores, free_cores;
    uint32_t passed_over;
    uint64_t effort;
    bool progressed;          /* the next pass would get further */
    const RwActions *actions; /* NULL in a preview */
    RwElastic *elastic;
    RwHeadroom *headroom;
    bool halted; /* until running jobs have shrunk */
} Walk;

static void walk_clear(Walk *walk)
{
    rw_outlook_free(walk->outlook);
    rw_turns_free(walk->turns);
    rw_elastic_free(walk->elastic);
    rw_headroom_free(walk->headroom);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

/* Takes the turns. */
static Walk walk_begin(const RwPass *pass, RwTurns *turns, const RwActions *actions)
{
    return (Walk){pass,
                  rw_outlook_new(pass->cluster, pass->now),
                  turns,
                  rw_cluster_cores(pass->cluster),
                  rw_cluster_free_cores(pass->cluster),
                  .actions = actions,
                  .elastic = rw_elastic_begin(pass, actions),
                  .headroom = rw_headroom_new(pass->cluster, pass->now)};
}

static bool has_reservation(const Walk *walk)
{
    return rw_outlook_reserved_for(walk->outlook) != NULL;
}

/* `part` is of the effort of a start. */
static void spend(Walk *walk, double part)
{
    walk->effort += (uint64_t)(part * (walk->pass->cluster->nodes->len + EFFORT_OF_A_JOB));
}

static RwPrice price_for(const Walk *walk, const RwJob *job)
{
    const RwQueue *queue = walk->pass->queue;
    RwRivals rivals = {
        .queued = rw_queue_length(queue) - 1,
        .cores = walk->cores - walk->free_cores + rw_queue_cores(queue) - job->ticket.cores,
        .reserved = has_reservation(walk),
    };
    return rw_demand_price(walk->pass->demand, job, rivals, walk->cores, walk->pass->now);
}

/* A pass waits for running jobs to shrink before it weighs a job. A preview must look past that.
 * Returns the wait. */
static double foresee_shrinks(const Walk *walk, const RwJob *job, RwSizing *sizing)
{
    if (walk->actions != NULL || job->share == 0)
        return 0;
    double wait = rw_elastic_longest_pause(walk->elastic);
    for (size_t i = 0; wait > 0 && i < sizing->n_options && sizing->options[i].ranks <= job->share;
         i++)
        sizing->options[i].wait_seconds = MIN(sizing->options[i].wait_seconds, wait);
    return wait;
}

/* `planned` is the size that its batch has in mind for the job, or 0. */
static bool weigh(const Walk *walk, RwJob *job, int64_t allowance, uint32_t planned,
                  RwSizing *sizing)
{
    const RwCluster *cluster = walk->pass->cluster;
    if (!rw_sizing_list(sizing, job, cluster, walk->outlook, allowance, planned ?: job->share))
        return false;
    double patience = foresee_shrinks(walk, job, sizing);
    if (!rw_headroom_delay(walk->headroom, walk->outlook, job, sizing))
        return false;
    if (planned > 0) {
        rw_sizing_impose(sizing, planned);
        return true;
    }
    rw_sizing_choose(sizing, job, price_for(walk, job));
    if (rw_job_starts_elastic(job))
        rw_sizing_take_share(sizing, job->share ?: rw_sizing_choice(sizing)->ranks, patience);
    else
        rw_sizing_consider_trial(sizing, job, cluster);
    return true;
}

static Rw__Allocation *place(const Walk *walk, const RwJob *job, const Rw__Decision__Option *choice)
{
    const RwCluster *cluster = walk->pass->cluster;
    g_autofree uint32_t *rooms = NULL;
    if (choice->wait_seconds == 0) {
        rooms = g_new(uint32_t, cluster->nodes->len);
        rw_outlook_room(walk->outlook, rw_job_request(job), rw_outlook_span(job, choice), rooms);
        rw_headroom_trim(walk->headroom, job, choice, rooms);
    }
    if (rw_job_request(job)->pods != NULL)
        return rw_workers_place(job, choice->ranks, cluster, rooms);
    return rw_place(job, choice->ranks, cluster, rooms);
}

static void start_job(Walk *walk, RwJob *job, const RwSizing *sizing)
{
    const Rw__Decision__Option *choice = rw_sizing_choice(sizing);
    rw_auto Rw__Allocation *allocation = place(walk, job, choice);
    rw_auto Rw__Decision *decision =
        rw_explain_decision(job, sizing, allocation, walk->pass->cluster);
    spend(walk, 1);
    walk->effort += allocation->score != NULL ? 4 * choice->ranks : 0;
    walk->progressed = true;
    job->trial = sizing->chosen_by == RW_CHOSEN_AS_TRIAL;
    rw_turns_forget(walk->turns, job);
    walk->actions->start(job, allocation, decision, walk->actions->data);
    rw_outlook_add(walk->outlook, job);
    rw_headroom_add(walk->headroom, job);
    rw_turns_charge(walk->turns, (double)rw_job_held_cores(job) * choice->run_seconds);
    walk->free_cores = rw_cluster_free_cores(walk->pass->cluster);
}

/* Workers that share cores may fit where none is free. */
static bool lacks_cores(const Walk *walk, const RwJob *job)
{
    const Rw__Request *request = rw_job_request(job);
    uint32_t each = request->pods != NULL ? MAX(request->pods->ranks_per_worker, 1) : 1;
    return walk->free_cores < (int64_t)(job->sizes.min / each) * rw_fit_unit(request);
}

static bool may_start(const Walk *walk, const RwJob *job)
{
    return !lacks_cores(walk, job) && rw_outlook_may_start(walk->outlook, job);
}

static void reserve(Walk *walk, const RwJob *job, const RwSizing *sizing)
{
    rw_outlook_reserve(walk->outlook, job, rw_sizing_choice(sizing));
    rw_headroom_reserve(walk->headroom, job, rw_sizing_choice(sizing));
}

/* Returns whether the job started. */
static bool consider(Walk *walk, RwJob *job, uint32_t planned, bool may_reserve)
{
    RwSizing sizing;
    if (job->obstacle != NULL || (!may_reserve && !may_start(walk, job)))
        return false;
    spend(walk, 0.25);
    if (!rw_pods_seat_launcher(job, walk->pass->cluster) ||
        !weigh(walk, job, rw_owner_allowance(job->owner), planned, &sizing))
        return false;
    if (rw_sizing_choice(&sizing)->wait_seconds == 0) {
        start_job(walk, job, &sizing);
        return true;
    }
    if (may_reserve) {
        reserve(walk, job, &sizing);
        rw_queue_note_reservation(walk->pass->queue, job, walk->pass->now);
    }
    return false;
}

/* The turn's job `at`, and those after it that could take its place: in a batch, at the same size.
 */
static size_t list_stand_ins(const Walk *walk, const RwTurn *turn, size_t at, const uint32_t *ranks,
                             RwJob **jobs)
{
    size_t count = 0;
    for (size_t i = at; i < turn->count && count < RW_NEIGHBOUR_CHOICE; i++)
        if (ranks[i] == ranks[at] && rw_job_is_in_line(turn->jobs[i]))
            jobs[count++] = turn->jobs[i];
    if (jobs[0]->ticket.batch != NULL)
        return count;
    return count + rw_turns_peek(walk->turns, jobs[0], jobs + count, RW_NEIGHBOUR_CHOICE - count);
}

static bool any_may_start(const Walk *walk, RwJob *const *jobs, size_t count)
{
    RW_EACH_OF (RwJob, job, jobs, count)
        if (may_start(walk, job))
            return true;
    return false;
}

/* Jobs that are hungry for bandwidth run faster beside light ones, which is worth a few places. */
static void yield_to_better_neighbours(Walk *walk, const RwTurn *turn, size_t at,
                                       const uint32_t *ranks)
{
    RwJob *job = turn->jobs[at];
    RwJob *jobs[RW_NEIGHBOUR_CHOICE];
    if (rw_cluster_is_pool(walk->pass->cluster) || job->ticket.promotions > 0 ||
        walk->pass->cluster->nodes->len > MOST_NODES_FOR_YIELDS)
        return;
    for (; job->yielded < MOST_YIELDS && !lacks_cores(walk, job); job->yielded++) {
        size_t count = list_stand_ins(walk, turn, at, ranks, jobs);
        if (!any_may_start(walk, jobs + 1, count - 1))
            return;
        size_t best = rw_place_choose(jobs, count, walk->pass->cluster);
        if (best == 0 || !consider(walk, jobs[best], ranks[at], false))
            return;
    }
}

static bool has_like_workers(const Rw__Request *a, const Rw__Request *b)
{
    return g_str_equal(a->pods->worker->rules, b->pods->worker->rules) &&
           a->cores_per_rank == b->cores_per_rank && a->memory_per_rank == b->memory_per_rank;
}

/* Pods may be tied to some of the nodes. */
static int64_t cores_within_reach(const Walk *walk, const RwTurn *turn)
{
    int64_t most = 0;
    for (size_t i = 0; i < turn->count && most < walk->cores; i++) {
        const Rw__Request *request = rw_job_request(turn->jobs[i]);
        if (request->pods == NULL)
            return walk->cores;
        if (i > 0 && has_like_workers(request, rw_job_request(turn->jobs[i - 1])))
            continue;
        most = MAX(most, rw_job_cores(turn->jobs[i], rw_fit_most(request, walk->pass->cluster)));
    }
    return most;
}

/* A batch is planned for all cores that it can reach, unless other owners wait too. */
static void plan_batch(Walk *walk, RwTurn *turn, uint32_t *ranks)
{
    const RwPass *pass = walk->pass;
    const RwOwner *owner = turn->jobs[0]->owner;
    double portion = rw_queue_portion(pass->queue, owner);
    int64_t cores = MIN(owner->max_cores, (int64_t)(portion * (double)walk->cores + 0.5));
    cores = MIN(cores, cores_within_reach(walk, turn));
    g_auto(RwSupply) supply = cores < walk->cores
                                  ? rw_supply_of_owner(pass->cluster, owner, cores, pass->now)
                                  : rw_supply_of_cluster(pass->cluster, pass->now);
    rw_pack(turn, &supply, pass->cluster, ranks);
    spend(walk, 0.25);
}

static bool has_running_sibling(const RwJob *job, const RwCluster *cluster)
{
    RW_EACH (RwJob, other, cluster->holders)
        if (rw_jobs_share_a_batch(job, other))
            return true;
    return false;
}

static bool needs_plan(const Walk *walk, const RwTurn *turn)
{
    if (turn->jobs[0]->ticket.batch == NULL)
        return false;
    return (!has_reservation(walk) || any_may_start(walk, turn->jobs, turn->count)) &&
           (turn->count > 1 || has_running_sibling(turn->jobs[0], walk->pass->cluster));
}

/* The limit may have been lowered since the job was admitted. */
static bool is_beyond_limit(const RwJob *job)
{
    return rw_job_cores(job, rw_sizes_ceiling(&job->sizes, 1)) > job->owner->max_cores;
}

/* Its later jobs wait too, or small ones would keep a large one from ever getting under the limit.
 */
static bool is_at_limit(const RwJob *job)
{
    int64_t cores = rw_job_cores(job, MIN(rw_job_fewest_ranks(job), job->sizes.max));
    return cores > rw_owner_allowance(job->owner) && job->owner->cores > 0 && !is_beyond_limit(job);
}

static bool awaits_shrink(const Walk *walk, const RwJob *job, uint32_t planned)
{
    return job->share > 0 && rw_elastic_is_shrinking(walk->elastic) &&
           walk->free_cores < rw_job_cores(job, MAX(job->share, planned));
}

static void note_stuck(Walk *walk, RwJob *job)
{
    rw_queue_note_stuck(walk->pass->queue, job);
    spend(walk, job->obstacle != NULL ? 0.01 : 0.25);
    walk->progressed = true;
}

static void pass_over(Walk *walk, RwJob *job)
{
    const RwJob *first = rw_outlook_reserved_for(walk->outlook);
    if (rw_fit_is_stuck(job, walk->pass->cluster) || rw_job_is_beyond_budget(job) ||
        is_beyond_limit(job))
        note_stuck(walk, job);
    else
        walk->passed_over++;
    walk->halted =
        first != NULL && first != job && rw_elastic_make_way(walk->elastic, job, walk->outlook);
}

static bool is_over(const Walk *walk)
{
    return walk->halted || walk->effort >= MOST_EFFORT;
}

static void take_turn(Walk *walk, RwTurn *turn)
{
    uint32_t ranks[RW_MAX_TURN] = {0};
    if (needs_plan(walk, turn))
        plan_batch(walk, turn, ranks);
    for (size_t i = 0; i < turn->count && !is_over(walk); i++) {
        if (!rw_job_is_in_line(turn->jobs[i]))
            continue;
        if (is_at_limit(turn->jobs[i])) {
            rw_turns_skip_owner(walk->turns);
            return;
        }
        walk->halted = awaits_shrink(walk, turn->jobs[i], ranks[i]);
        if (walk->halted)
            return;
        yield_to_better_neighbours(walk, turn, i, ranks);
        if (!consider(walk, turn->jobs[i], ranks[i], !has_reservation(walk)))
            pass_over(walk, turn->jobs[i]);
    }
}

bool rw_pass_run(const RwPass *pass, const RwActions *actions)
{
    g_auto(Walk) walk = walk_begin(pass, rw_turns_new_unstuck(pass->queue, pass->now), actions);
    RwTurn turn;
    while (!is_over(&walk) && walk.passed_over < MOST_PASSED_OVER &&
           rw_turns_next(walk.turns, &turn) &&
           (walk.free_cores + rw_elastic_slack(walk.elastic) > 0 ||
            rw_job_request(turn.jobs[0])->pods != NULL))
        take_turn(&walk, &turn);
    if (walk.effort >= MOST_EFFORT && walk.progressed)
        return true;
    if (!rw_headroom_is_awaited(walk.headroom))
        rw_elastic_grow(walk.elastic, walk.outlook);
    return false;
}

static void reserve_for_the_first(Walk *walk, uint64_t serial)
{
    RwTurn turn;
    for (int i = 0; i < MOST_PASSED_OVER && rw_turns_next(walk->turns, &turn); i++) {
        RW_EACH_OF (RwJob, job, turn.jobs, turn.count) {
            RwSizing sizing;
            if (job->serial != serial)
                continue;
            if (rw_pods_seat_launcher(job, walk->pass->cluster) &&
                weigh(walk, job, rw_owner_allowance(job->owner), 0, &sizing))
                reserve(walk, job, &sizing);
            return;
        }
    }
}

/* No size of a job that must wait will start before the jobs ahead of it have. */
static void wait_in_line(RwSizing *sizing, const RwJob *job, double now)
{
    double wait = job->waiting.start_time - now;
    for (size_t i = 0; i < sizing->n_options; i++)
        sizing->options[i].wait_seconds = MAX(sizing->options[i].wait_seconds, wait);
}

bool rw_pass_preview(const RwPass *pass, RwJob *job, RwSizing *sizing, Rw__Allocation **allocation)
{
    g_auto(Walk) walk = walk_begin(pass, rw_turns_new(pass->queue, pass->now), NULL);
    RwWaiting *waiting = &job->waiting;
    bool at_limit = is_at_limit(job);
    int64_t allowance = at_limit ? job->owner->max_cores : rw_owner_allowance(job->owner);
    uint32_t planned = job->ticket.batch != NULL && waiting->behind > 0 ? waiting->ranks : 0;
    if (waiting->behind > 0)
        reserve_for_the_first(&walk, waiting->behind);
    if (!rw_pods_seat_launcher(job, pass->cluster) ||
        !weigh(&walk, job, allowance, planned, sizing)) {
        *waiting = (RwWaiting){waiting->position};
        return false;
    }

    if (at_limit || waiting->position > MOST_PASSED_OVER ||
        (waiting->behind > 0 && job->share == 0 && rw_sizing_choice(sizing)->wait_seconds > 0)) {
        wait_in_line(sizing, job, pass->now);
        if (planned == 0 && !rw_job_starts_elastic(job))
            rw_sizing_choose(sizing, job, sizing->price);
    }
    const Rw__Decision__Option *choice = rw_sizing_choice(sizing);
    waiting->ranks = choice->ranks;
    waiting->start_time = pass->now + choice->wait_seconds;
    if (allocation != NULL)
        *allocation = place(&walk, job, choice);
    return true;
}
