#include "tools/simulate/power.h"

#include <math.h>

#include "coordinator/core/power/caps.h"
#include "coordinator/core/power/ledger.h"
#include "tools/simulate/schedulers.h"

static const double WATTS_PER_CORE = 10, IDLE_PART = 0.3, LEAST_CAP_PART = 0.47;
/* The most by which chips differ, a cap is missed, and a meter and the counters err. */
static const double CHIP_SPREAD = 0.05, CAP_ERROR = 0.01, METER_ERROR = 0.02, COUNTER_ERROR = 0.2;
/* It takes this long for a change to show in a sample, and for a cap to come into force. */
static const double LAG_SECONDS = 1;

enum {
    TICKS_TO_SETTLE = 4
};

/* Held to a part p of its power, a full node takes 1 + curvature * (1 - p)^2 as long. That is the
 * shape of published runs under RAPL caps, and not the one that the core assumes. */
typedef struct {
    double share; /* of all jobs */
    double draw, curvature, sensitivity;
} Kind;

static const Kind KINDS[] = {
    {0.35, 1.0, 0.8, 0.25},  /* like STREAM */
    {0.35, 0.92, 1.8, 0.95}, /* NAS EP */
    {0.15, 0.8, 2.6, 0.5},   /* a kernel bound by the latency of memory */
    {0.15, 0.65, 4, 0.95},   /* sphot */
};

typedef struct {
    Kind kind;
    GRand *dice; /* its own, so that it has the same phases under every keeper */
    double start, phase_end, phase;
} Task;

typedef struct {
    double peak, chip;
    double demand, cap, watts;
    double sampled; /* its watts, when it last sent a sample */
    bool stirred;   /* its jobs or its cap have changed since */
} Host;

typedef struct {
    RwScheduler scheduler;
    RwScheduler *inner;
    RwCore *core;
    RwPowerTrial *trial;
    GArray *tasks; /* by job */
    Host *hosts;   /* by node */
    GRand *dice;
    double budget, watts, now, told;
    bool news, busy;
    int ticks;
} Plant;

static double jitter(GRand *dice, double most)
{
    return 1 + g_rand_double_range(dice, -most, most);
}

static Task *task_of(const Plant *plant, const RwJob *job)
{
    return &g_array_index(plant->tasks, Task, job->serial - 1);
}

static double watts_of(const Plant *plant, const RwJob *job, const RwNode *node)
{
    const Task *task = task_of(plant, job);
    return rw_node_share_of(node, job)->cores * WATTS_PER_CORE * (1 - IDLE_PART) * task->kind.draw *
           task->phase * plant->hosts[node->index].chip;
}

/* The part that its jobs get of what they would draw. */
static double supply_of(const Host *host)
{
    double idle = host->peak * IDLE_PART;
    return host->watts < host->demand ? (host->watts - idle) / (host->demand - idle) : 1;
}

static void add_job(const Plant *plant, Rw__Sample *sample, const RwNode *node, const RwJob *job,
                    size_t *core)
{
    Rw__Energy *energy = RW_NEW(energy);
    rw_set_string(&energy->job, job->record->id);
    energy->watts = (float)watts_of(plant, job, node);
    energy->has_sensitivity_case = RW__ENERGY__HAS_SENSITIVITY_SENSITIVITY;
    energy->sensitivity = (float)task_of(plant, job)->kind.sensitivity;
    RW_APPEND(sample->power, jobs, energy);
    for (uint32_t i = 0; i < rw_node_share_of(node, job)->cores; i++)
        sample->cores[(*core)++]->own = 1;
}

static void send_sample(Plant *plant, RwNode *node)
{
    Host *host = &plant->hosts[node->index];
    rw_auto Rw__Sample *sample = RW_NEW(sample);
    Rw__Power *power = sample->power = RW_NEW(power);
    sample->time = plant->now;
    for (uint32_t i = 0; i < node->machine->n_cores; i++)
        RW_APPEND(sample, cores, RW_NEW(sample__core));
    size_t core = 0;
    RW_EACH (RwJob, job, node->jobs)
        add_job(plant, sample, node, job, &core);
    power->predicted_watts = power->watts = (float)(host->watts * jitter(plant->dice, METER_ERROR));
    power->idle_watts = (float)(host->peak * IDLE_PART);
    power->peak_watts = (float)host->peak;
    power->least_cap_watts = (float)(host->peak * LEAST_CAP_PART);
    power->can_cap = true;
    power->has_cap_watts_case = host->cap > 0 ? RW__POWER__HAS_CAP_WATTS_CAP_WATTS : 0;
    power->cap_watts = (float)host->cap;
    power->throttled = host->watts < host->demand;
    rw_node_observe(node, sample);
    host->sampled = host->watts;
    host->stirred = false;
}

/* Samples that would say nothing new are left out, for speed. */
static void exchange(Plant *plant)
{
    RW_EACH (RwNode, node, rw_core_cluster(plant->core)->nodes) {
        Host *host = &plant->hosts[node->index];
        double cap = node->power.cap_watts;
        if (host->stirred || host->sampled != host->watts)
            send_sample(plant, node);
        cap = cap > 0 ? MAX(cap, host->peak * LEAST_CAP_PART) : 0;
        host->stirred = host->cap != cap;
        host->cap = cap;
    }
}

/* One phase in ten waits for files. They grow longer as the job goes on. Returns the next end. */
static double change_phases(Plant *plant)
{
    double next = INFINITY;
    RW_EACH (RwJob, job, rw_core_cluster(plant->core)->holders) {
        Task *task = task_of(plant, job);
        task->start = task->phase > 0 ? task->start : plant->now;
        if (task->phase_end <= plant->now) {
            double length = MAX(60, (plant->now - task->start) / 2) * jitter(task->dice, 0.9);
            task->phase = g_rand_double(task->dice) < 0.1 ? 0.4 : jitter(task->dice, 0.08);
            task->phase_end = plant->now + length;
            plant->ticks = TICKS_TO_SETTLE;
        }
        next = MIN(next, task->phase_end);
    }
    return next;
}

static void draw_power(Plant *plant)
{
    plant->watts = 0;
    RW_EACH (RwNode, node, rw_core_cluster(plant->core)->nodes) {
        Host *host = &plant->hosts[node->index];
        double demand = host->peak * IDLE_PART;
        RW_EACH (RwJob, job, node->jobs)
            demand += watts_of(plant, job, node);
        demand = MIN(demand, host->peak);
        if (demand != host->demand || host->stirred)
            host->watts = MIN(demand, (host->cap ?: INFINITY) * jitter(plant->dice, CAP_ERROR));
        host->stirred |= demand != host->demand;
        host->demand = demand;
        plant->watts += host->watts;
    }
}

/* A job goes at the pace of its slowest node. */
static void pace_jobs(const Plant *plant, RwWorld *world)
{
    const RwCluster *cluster = rw_core_cluster(plant->core);
    RW_EACH (RwJob, job, cluster->holders) {
        double supply = 1;
        RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares)
            supply =
                MIN(supply, supply_of(&plant->hosts[rw_cluster_find(cluster, share->node)->index]));
        double cut = (1 - IDLE_PART) * (1 - supply);
        rw_world_slow(world, (guint)job->serial - 1,
                      1 + task_of(plant, job)->kind.curvature * cut * cut);
    }
}

static void pass_time(Plant *plant, double now)
{
    double seconds = plant->busy ? now - plant->now : 0;
    plant->trial->seconds += seconds;
    plant->trial->seconds_over += plant->watts > plant->budget ? seconds : 0;
    plant->trial->joules += plant->watts * seconds;
    plant->now = now;
}

static void decide(RwScheduler *scheduler, RwWorld *world, double now)
{
    Plant *plant = (Plant *)scheduler;
    RwCluster *cluster = rw_core_cluster(plant->core);
    bool by_core = plant->trial->keeper == RW_KEPT_BY_CORE;
    pass_time(plant, now);
    if (by_core && now >= plant->told + LAG_SECONDS) {
        exchange(plant);
        rw_caps_review(cluster, rw_core_count(plant->core) - cluster->holders->len,
                       rw_core_effects(plant->core)->nodes);
        plant->told = now;
        plant->ticks--;
    }
    if (plant->news || rw_core_next_chance(plant->core, 0) < INFINITY) {
        plant->inner->decide(plant->inner, world, now);
        plant->ticks = plant->news ? TICKS_TO_SETTLE : plant->ticks;
    }
    plant->news = false;
    plant->busy = cluster->holders->len > 0;
    rw_world_wake(world, change_phases(plant));
    draw_power(plant);
    pace_jobs(plant, world);
    if (by_core && plant->ticks > 0)
        rw_world_wake(world, now + LAG_SECONDS);
}

/* Jobs of one app are of one kind. */
static Task make_task(const RwAsk *ask, int seed)
{
    g_autoptr(GRand) lot = g_rand_new_with_seed(g_str_hash(*ask->app ? ask->app : ask->id) + seed);
    const Kind *kind = KINDS;
    for (double drawn = g_rand_double(lot);
         drawn > kind->share && kind + 1 < KINDS + G_N_ELEMENTS(KINDS); kind++)
        drawn -= kind->share;
    Task task = {*kind, g_rand_new_with_seed(g_str_hash(ask->id) * 31 + seed)};
    task.kind.draw *= jitter(task.dice, 0.05);
    task.kind.curvature *= jitter(task.dice, 0.2);
    task.kind.sensitivity += jitter(task.dice, COUNTER_ERROR) - 1;
    return task;
}

static bool submitted(RwScheduler *scheduler, const RwAsk *ask, double now, GError **error)
{
    Plant *plant = (Plant *)scheduler;
    Task task = make_task(ask, plant->trial->seed);
    g_array_append_val(plant->tasks, task);
    plant->news = true;
    return plant->inner->submitted(plant->inner, ask, now, error);
}

static void clear_task(gpointer task)
{
    g_clear_pointer(&((Task *)task)->dice, g_rand_free);
}

static void ended(RwScheduler *scheduler, guint job, double now)
{
    Plant *plant = (Plant *)scheduler;
    clear_task(&g_array_index(plant->tasks, Task, job));
    plant->news = true;
    plant->inner->ended(plant->inner, job, now);
}

static void free_plant(RwScheduler *scheduler)
{
    g_autofree Plant *plant = (Plant *)scheduler;
    rw_scheduler_free(plant->inner);
    g_array_unref(plant->tasks);
    g_rand_free(plant->dice);
    g_free(plant->hosts);
}

static void add_host(Plant *plant, RwNode *node)
{
    const RwPowerTrial *trial = plant->trial;
    double peak = node->machine->n_cores * WATTS_PER_CORE;
    plant->hosts[node->index] =
        (Host){peak, jitter(plant->dice, CHIP_SPREAD), peak * IDLE_PART, .watts = peak * IDLE_PART};
    plant->budget += peak * trial->budget;
    if (trial->keeper == RW_KEPT_BY_EQUAL_CAPS)
        plant->hosts[node->index].cap = peak * trial->budget * RW_BUDGET_USED;
}

RwScheduler *rw_scheduler_new_powered(RwCore *core, RwPowerTrial *trial)
{
    RwCluster *cluster = rw_core_cluster(core);
    Plant *plant = g_new(Plant, 1);
    *plant = (Plant){{submitted, ended, decide, free_plant},
                     rw_scheduler_new_core(core),
                     core,
                     trial,
                     g_array_new(FALSE, FALSE, sizeof(Task)),
                     g_new0(Host, cluster->nodes->len),
                     g_rand_new_with_seed(trial->seed),
                     .told = -INFINITY};
    g_array_set_clear_func(plant->tasks, clear_task);
    RW_EACH (RwNode, node, cluster->nodes)
        add_host(plant, node);
    if (trial->keeper == RW_KEPT_BY_CORE) {
        Rw__PowerSettings *settings = RW_NEW(power_settings);
        settings->budget_watts = plant->budget;
        rw_budget_set(cluster->budget, settings);
        exchange(plant);
    }
    return &plant->scheduler;
}
