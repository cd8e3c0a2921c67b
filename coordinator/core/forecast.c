#include "coordinator/core/forecast.h"

#include <math.h>

#include "coordinator/core/packing.h"

enum {
    SIZES_WEIGHED = 12
};

typedef struct {
    const RwPass *pass;
    RwJob *only; /* or NULL */
    int64_t cores;
    RwSupply shared;
    GHashTable *limited; /* RwOwner -> RwSupply, for owners with a limit on cores */
    RwTurns *turns;
    uint32_t position;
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

/* 0 if the supply holds no size. */
static uint32_t likely_size(const Forecast *forecast, const RwJob *job, const RwSupply *supply)
{
    uint32_t behind = rw_queue_length(forecast->pass->queue) - forecast->position - 1;
    RwRivals rivals = {behind, forecast->cores - supply->free};
    RwPrice price =
        rw_demand_price(forecast->pass->demand, job, rivals, forecast->cores, forecast->pass->now);
    uint32_t ladder[SIZES_WEIGHED], best = 0;
    size_t steps = rw_job_ladder(job, (uint32_t)(forecast->cores / rw_job_cores(job, 1)), ladder,
                                 SIZES_WEIGHED);
    double least = INFINITY;
    for (size_t i = 0; i < steps; i++) {
        int64_t cores = rw_job_cores(job, ladder[i]);
        double wait = rw_supply_when(supply, cores) - supply->time;
        if (wait >= least)
            break;
        double cost = rw_price_cost(&price, cores, wait, rw_job_seconds(job, ladder[i]));
        if (cost < least) {
            least = cost;
            best = ladder[i];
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
}

static void play_turn(Forecast *forecast, RwTurn *turn)
{
    RwSupply *supply = supply_for(forecast, turn->jobs[0]->owner);
    uint32_t ranks[RW_MAX_TURN];
    if (turn->count > 1)
        rw_pack(turn, supply, forecast->pass->cluster, ranks);
    else
        ranks[0] = likely_size(forecast, turn->jobs[0], supply);
    for (size_t i = 0; i < turn->count; i++)
        play_job(forecast, turn->jobs[i], ranks[i], supply);
}

static double play(const RwPass *pass, RwJob *only)
{
    g_autoptr(RwTurns) turns = rw_turns_new(pass->queue, pass->now);
    g_autoptr(GHashTable) limited = g_hash_table_new_full(NULL, NULL, NULL, supply_free);
    Forecast forecast = {pass,    only, 0, rw_supply_of_cluster(pass->cluster, pass->now),
                         limited, turns};
    forecast.cores = rw_supply_cores(&forecast.shared);
    RwTurn turn;
    while ((only == NULL || only->waiting.position == 0) && rw_turns_next(turns, &turn))
        play_turn(&forecast, &turn);
    rw_supply_clear(&forecast.shared);
    return forecast.last_start;
}

double rw_forecast_all(const RwPass *pass)
{
    return play(pass, NULL);
}

void rw_forecast_one(const RwPass *pass, RwJob *job)
{
    job->waiting = (RwWaiting){0};
    play(pass, job);
}
