#include "coordinator/core/power/meter.h"

#include "coordinator/core/place/habits.h"

/* What is known of an app weighs as much as measuring a job for this long. */
static const double PRIOR_SECONDS = 30;
/* In standard deviations: a job's phases differ, and a budget must hold through most of them. */
static const double CAUTION = 1.5;
/* A lone core draws more than one of many: it has the turbo, and wakes the rest of its package. */
static const double LEAST_DRAW = 0.2, MOST_DRAW = 3;
/* Even a job that only waits for memory loses something, as the caches slow down too. */
static const double LEAST_SENSITIVITY = 0.2;
static const double LONGEST_SAMPLE_SECONDS = 60;

static bool is_amount(double value)
{
    return value >= 0 && value < 1e15;
}

const Rw__Power *rw_meter_power(const RwNode *node)
{
    const Rw__Power *power = node->sample != NULL ? node->sample->power : NULL;
    bool sound = power != NULL && is_amount(power->watts) && is_amount(power->predicted_watts) &&
                 is_amount(power->idle_watts) && is_amount(power->peak_watts) &&
                 is_amount(power->least_cap_watts) && is_amount(power->cap_watts);
    return sound ? power : NULL;
}

static const Rw__Energy *reading_of(const Rw__Power *power, const RwJob *job)
{
    RW_EACH_FIELD (Rw__Energy, energy, power, jobs)
        if (g_str_equal(energy->job, job->record->id))
            return is_amount(energy->joules) && is_amount(energy->watts) ? energy : NULL;
    return NULL;
}

static float proposal_of(const RwJob *job, const char *node)
{
    const Rw__Energy *energy = g_hash_table_lookup(job->power.by_node, node);
    return energy != NULL && energy->proposed_level > 0 ? fminf(energy->proposed_level, 1) : 1;
}

static void agree_on_level(RwJob *job)
{
    const Rw__Allocation *allocation = rw_record_allocation(job->record);
    float level = 0;
    for (size_t i = 0; i < allocation->n_shares && level < 1; i++)
        if (allocation->shares[i]->ranks > 0)
            level = MAX(level, proposal_of(job, allocation->shares[i]->node));
    job->power.has_new_level |= allocation->n_shares > 1 && level != (job->power.agreed_level ?: 1);
    job->power.agreed_level = level;
}

static void keep(RwJob *job, const char *node, const Rw__Energy *energy)
{
    if (job->power.by_node == NULL)
        job->power.by_node =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, rw_message_free);
    float proposed = proposal_of(job, node);
    g_hash_table_replace(job->power.by_node, g_strdup(node), rw_message_copy(energy));
    job->power.lost_seconds = fmax(job->power.lost_seconds, energy->lost_seconds);
    job->power.grace_seconds = fmax(job->power.grace_seconds, energy->grace_seconds);
    if (proposal_of(job, node) != proposed)
        agree_on_level(job);
}

/* The part of what the node draws above idle that is our jobs', for each of the watts that the
 * agent puts down to them; as a fraction of what one core draws at the peak. */
static double draw_per_watt(const RwNode *node, const Rw__Power *power)
{
    double own = 0, all = 0, watts = 0, range = power->peak_watts - power->idle_watts;
    RW_EACH_FIELD (Rw__Sample__Core, core, node->sample, cores) {
        own += core->own;
        all += core->own + core->others;
    }
    RW_EACH_FIELD (Rw__Energy, energy, power, jobs)
        watts += energy->watts;
    if (!(own > 0 && watts > 0 && range > 0))
        return 0;
    return (power->watts - power->idle_watts) * own / all / watts / range * node->machine->n_cores;
}

static void note_draw(RwJobPower *known, double draw, double seconds)
{
    draw = CLAMP(draw, LEAST_DRAW, MOST_DRAW);
    known->seconds += seconds;
    known->sum += seconds * draw;
    known->sum_of_squares += seconds * draw * draw;
}

static bool is_slowed(const Rw__Power *power, const Rw__Energy *energy)
{
    return power->throttled || energy->slowdown > 0;
}

void rw_meter_observe(RwNode *node, double seconds)
{
    const Rw__Power *power = rw_meter_power(node);
    if (power == NULL)
        return;
    node->power.excess[1] = node->power.excess[0];
    node->power.excess[0] = power->has_cap_watts_case ? MAX(power->watts - power->cap_watts, 0) : 0;

    double per_watt = draw_per_watt(node, power);
    RW_EACH (RwJob, job, node->jobs) {
        const Rw__Energy *energy = reading_of(power, job);
        if (energy == NULL)
            continue;
        /* The first sample covers time before the job started. */
        bool whole = job->power.by_node != NULL &&
                     g_hash_table_contains(job->power.by_node, node->name) && seconds > 0;
        keep(job, node->name, energy);
        int64_t cores = rw_job_cores(job, rw_node_share_of(node, job)->ranks);
        if (whole && per_watt > 0 && cores > 0 && !is_slowed(power, energy))
            note_draw(&job->power, energy->watts * per_watt / (double)cores,
                      MIN(seconds, LONGEST_SAMPLE_SECONDS));
    }
}

void rw_meter_reset(RwJob *job)
{
    g_clear_pointer(&job->power.by_node, g_hash_table_unref);
    job->power = (RwJobPower){0};
}

/* The slowest node sets the pace, so the one that has lost most speaks for the job. */
Rw__Energy *rw_meter_energy(const RwJob *job)
{
    if (job->power.by_node == NULL)
        return NULL;
    const Rw__Energy *energy, *slowest = NULL;
    const char *node;
    double joules = 0, watts = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, job->power.by_node);
    while (g_hash_table_iter_next(&each, (gpointer *)&node, (gpointer *)&energy)) {
        joules += energy->joules;
        watts += job->record->n_allocations == 1 || rw_job_share_on(job, node) ? energy->watts : 0;
        if (slowest == NULL || energy->lost_seconds > slowest->lost_seconds)
            slowest = energy;
    }
    Rw__Energy *total = rw_message_copy(slowest);
    rw_set_string(&total->job, "");
    total->joules = joules;
    total->watts = (float)watts;
    total->grace_seconds = job->power.grace_seconds;
    return total;
}

static double measured_draw(const RwJobPower *known)
{
    double mean = known->sum / known->seconds;
    return mean + CAUTION * sqrt(MAX(known->sum_of_squares / known->seconds - mean * mean, 0));
}

double rw_meter_usual_draw(const Rw__Request *request, const RwModel *model)
{
    const Rw__Profile *profile = rw_model_profile(model, request->app);
    return profile != NULL && profile->power_draw > 0 ? profile->power_draw : 1;
}

double rw_meter_draw(const RwJob *job, const RwModel *model)
{
    double prior = rw_meter_usual_draw(rw_job_request(job), model);
    double seconds = job->power.seconds;
    if (seconds == 0)
        return prior;
    return (prior * PRIOR_SECONDS + measured_draw(&job->power) * seconds) /
           (PRIOR_SECONDS + seconds);
}

double rw_meter_sensitivity(const RwJob *job, const char *node, const RwModel *model)
{
    const Rw__Energy *energy =
        job->power.by_node != NULL ? g_hash_table_lookup(job->power.by_node, node) : NULL;
    double part = energy != NULL && energy->has_sensitivity_case
                      ? energy->sensitivity
                      : 1 - rw_habits_appetite(model, rw_job_request(job)).traits.sensitivity;
    return fmin(fmax(part, LEAST_SENSITIVITY), 1);
}

/* The run counts for half at most, however long it was: the next may have another input. */
void rw_meter_learn(const RwJob *job, const RwModel *model)
{
    Rw__Profile *profile = rw_model_profile(model, rw_job_request(job)->app);
    if (profile == NULL || job->power.seconds == 0)
        return;
    double draw = rw_meter_draw(job, model);
    profile->power_draw = profile->power_draw > 0 ? (profile->power_draw + draw) / 2 : draw;
}
