#include "coordinator/core/policy/forecast.h"

#include <math.h>

#include "coordinator/core/policy/packing.h"

enum {
    PACKED_JOBS = 1000 /* further back, the jobs of a batch are sized one by one */
};

typedef struct {
    const RwPass *pass;
    RwJob *only; /* or NULL */
    int64_t cores;
    RwSupply shared;
    GHashTable *limited; /* RwOwner -> RwSupply, for owners with a limit on cores */
    RwTurns *turns;
    GPtrArray *order; /* NULL with `only` */
    uint32_t length, position;
    uint64_t first_serial;
    double last_start;
} Forecast;

static void supply_free(gpointer supply)
{
    rw_supply_clear(supply);
    g_free(supply);
}

/* An owner that its limit holds back holds up nobody else, so it is played through apart. */
static RwSupply *supply_for(Forecast *forecast, RwOwner *owner)
{
    if (owner->max_cores >= forecast->cores)
        return &forecast->shared;
    RwSupply *supply = g_hash_table_lookup(forecast->limited, owner);
    if (supply == NULL) {
        supply = g_new(RwSupply, 1);
        *supply = rw_supply_of_owner(forecast->pass->cluster, owner, owner->max_cores,
                                     forecast->pass->now);
        g_hash_table_insert(forecast->limited, owner, supply);
    }
    return supply;
}

/* The job's own ladder will do, unless that reaches too far. */
static size_t list_rungs(const RwJob *job, int64_t cores, RwPace rungs[RW_RUNGS])
{
    uint32_t most = (uint32_t)MIN(cores / rw_job_cores(job, 1), job->sizes.max), ladder[RW_RUNGS];
    if (job->n_rungs > 0 && job->rungs[job->n_rungs - 1].ranks == most) {
        memcpy(rungs, job->rungs, sizeof job->rungs);
        return job->n_rungs;
    }
    size_t steps = rw_job_ladder(job, most, ladder, RW_RUNGS);
    for (size_t i = 0; i < steps; i++)
        rungs[i] = (RwPace){ladder[i], rw_job_seconds(job, ladder[i])};
    return steps;
}

/* 0 if the supply holds no size. */
static uint32_t likely_size(const Forecast *forecast, const RwJob *job, const RwSupply *supply)
{
    uint32_t behind = forecast->length - forecast->position - 1;
    RwRivals rivals = {behind, forecast->cores - supply->free};
    RwPrice price =
        rw_demand_price(forecast->pass->demand, job, rivals, forecast->cores, forecast->pass->now);
    RwPace rungs[RW_RUNGS];
    size_t steps = list_rungs(job, forecast->cores, rungs);
    uint32_t best = 0;
    double least = INFINITY;
    for (const RwPace *rung = rungs; rung < rungs + steps; rung++) {
        int64_t cores = rw_job_cores(job, rung->ranks);
        double wait = rw_supply_when(supply, cores) - supply->time;
        if (wait >= least)
            break;
        double cost = rw_price_cost(&price, cores, wait, rung->seconds);
        if (cost < least) {
            least = cost;
            best = rung->ranks;
        }
    }
    return best;
}

static void play_job(Forecast *forecast, RwJob *job, uint32_t ranks, RwSupply *supply)
{
    RwWaiting waiting = {++forecast->position, ranks, .behind = forecast->first_serial};
    if (ranks > 0 && isfinite(job->power.ready_time)) {
        int64_t cores = rw_job_cores(job, ranks);
        double seconds = rw_job_seconds(job, ranks);
        rw_supply_take(supply, cores, seconds);
        rw_turns_charge(forecast->turns, (double)cores * seconds);
        waiting.start_time = forecast->pass->now + supply->time;
        waiting.start_time = MAX(waiting.start_time, job->power.ready_time);
        forecast->last_start = MAX(forecast->last_start, waiting.start_time);
        if (forecast->first_serial == 0 && supply == &forecast->shared)
            forecast->first_serial = job->serial;
    }
    if (forecast->only == NULL || forecast->only == job)
        job->waiting = waiting;
    if (forecast->order != NULL)
        g_ptr_array_add(forecast->order, job);
}

static void play_turn(Forecast *forecast, RwTurn *turn)
{
    RwSupply *supply = supply_for(forecast, turn->jobs[0]->owner);
    uint32_t ranks[RW_MAX_TURN];
    bool packed = turn->count > 1 && forecast->position < PACKED_JOBS;
    if (packed)
        rw_pack(turn, supply, forecast->pass->cluster, ranks);
    for (size_t i = 0; i < turn->count; i++)
        play_job(forecast, turn->jobs[i],
                 packed ? ranks[i] : likely_size(forecast, turn->jobs[i], supply), supply);
}

static double play(const RwPass *pass, RwJob *only, GPtrArray *order)
{
    g_autoptr(RwTurns) turns = rw_turns_new(pass->queue, pass->now);
    g_autoptr(GHashTable) limited = g_hash_table_new_full(NULL, NULL, NULL, supply_free);
    Forecast forecast = {pass,    only,  0,     rw_supply_of_cluster(pass->cluster, pass->now),
                         limited, turns, order, rw_queue_length(pass->queue)};
    forecast.cores = rw_supply_cores(&forecast.shared);
    RwTurn turn;
    while (forecast.position < RW_FORECAST_JOBS && (only == NULL || only->waiting.position == 0) &&
           rw_turns_next(turns, &turn))
        play_turn(&forecast, &turn);
    rw_supply_clear(&forecast.shared);
    return forecast.last_start;
}

double rw_forecast_head(const RwPass *pass, GPtrArray *order)
{
    g_ptr_array_set_size(order, 0);
    return play(pass, NULL, order);
}

void rw_forecast_one(const RwPass *pass, RwJob *job)
{
    job->waiting = (RwWaiting){0};
    play(pass, job, NULL);
    if (job->waiting.position == 0)
        rw_forecast_roughly(pass->queue, job, rw_cluster_cores(pass->cluster), pass->now);
}

void rw_forecast_roughly(const RwQueue *queue, RwJob *job, int64_t cores, double now)
{
    RwAhead ahead = rw_queue_ahead_of(queue, job);
    job->waiting = (RwWaiting){(uint32_t)ahead.jobs + 1, rw_job_fewest_ranks(job),
                               now + ahead.work / (double)MAX(cores, 1)};
}
