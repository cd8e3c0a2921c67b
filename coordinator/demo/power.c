#include "coordinator/demo/power.h"

#include <math.h>

#include "coordinator/core/power/budget.h"

static const float IDLE_PER_CORE = 2, PEAK_PER_CORE = 7;
static const double BUDGET_PART = 0.85;

void rw_demo_set_budget(RwCluster *cluster)
{
    Rw__PowerSettings *settings = RW_NEW(power_settings);
    double peak = (double)rw_cluster_cores(cluster) * PEAK_PER_CORE;
    settings->has_budget_watts_case = RW__POWER_SETTINGS__HAS_BUDGET_WATTS_BUDGET_WATTS;
    settings->budget_watts = 100 * ceil(BUDGET_PART * peak / 100);
    rw_budget_set(cluster->budget, settings);
}

static void add_job(Rw__Power *power, const RwNode *node, const RwJob *job, float watts,
                    double seconds)
{
    const Rw__Energy *before =
        job->power.by_node != NULL ? g_hash_table_lookup(job->power.by_node, node->name) : NULL;
    Rw__Energy *energy = RW_NEW(energy);
    rw_set_string(&energy->job, job->record->id);
    energy->watts = watts;
    energy->joules = before != NULL ? before->joules + watts * seconds : 0;
    RW_APPEND(power, jobs, energy);
}

Rw__Power *rw_demo_power(const RwNode *node, const Rw__Sample *sample)
{
    Rw__Power *power = RW_NEW(power);
    float cores = (float)sample->n_cores, cap = (float)node->power.cap_watts, busy = 0;
    RW_EACH_FIELD (Rw__Sample__Core, core, sample, cores)
        busy += core->own + core->others;
    power->idle_watts = cores * IDLE_PER_CORE;
    power->peak_watts = cores * PEAK_PER_CORE;
    power->least_cap_watts = 0.4f * power->peak_watts;
    power->can_cap = true;

    float demand = power->idle_watts + busy * (PEAK_PER_CORE - IDLE_PER_CORE);
    power->throttled = cap > 0 && demand > cap;
    power->predicted_watts = power->watts = power->throttled ? cap : demand;
    power->has_cap_watts_case = cap > 0 ? RW__POWER__HAS_CAP_WATTS_CAP_WATTS : 0;
    power->cap_watts = cap;
    RW_EACH (RwJob, job, node->jobs)
        add_job(power, node, job, power->watts * (float)rw_node_share_of(node, job)->cores / cores,
                node->sample != NULL ? sample->time - node->sample->time : 0);
    return power;
}
