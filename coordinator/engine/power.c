#include "coordinator/engine/power.h"

#include "common/error.h"
#include "coordinator/core/power/budget.h"

static const char SETTINGS[] = "power", OPTIONS[] = "power options";

static RwBudget *budget_of(const RwEngine *engine)
{
    return rw_core_cluster(rw_engine_core(engine))->budget;
}

bool rw_power_change(RwEngine *engine, const Rw__PowerSettings *change, GError **error)
{
    rw_auto Rw__PowerSettings *settings =
        rw_budget_amend(budget_of(engine)->settings, change, error);
    if (settings == NULL ||
        !rw_store_set_setting(rw_engine_store(engine), SETTINGS, settings, error))
        return false;
    rw_budget_set(budget_of(engine), g_steal_pointer(&settings));
    g_autoptr(GPtrArray) jobs = rw_core_list(rw_engine_core(engine));
    RW_EACH (RwJob, job, jobs)
        job->power.ready_time = 0;
    /* Their jobs may have another allowed slowdown. */
    RW_EACH (RwNode, node, rw_core_cluster(rw_engine_core(engine))->nodes)
        rw_core_touch_node(rw_engine_core(engine), node);
    rw_engine_touch(engine);
    return true;
}

static Rw__PowerSettings *load(RwEngine *engine, const char *name,
                               const Rw__PowerSettings *otherwise, GError **error)
{
    g_autoptr(GError) cause = NULL;
    Rw__PowerSettings *stored = rw_store_get_setting(rw_engine_store(engine), name,
                                                     &rw__power_settings__descriptor, &cause);
    if (cause == NULL)
        return stored ?: rw_message_copy(otherwise);
    g_propagate_prefixed_error(error, g_steal_pointer(&cause), "the power settings: ");
    return NULL;
}

/* The change that applies `options`, and drops the nodes' budgets that only `earlier` ones had. */
static Rw__PowerSettings *replacing(const Rw__PowerSettings *earlier,
                                    const Rw__PowerSettings *options)
{
    Rw__PowerSettings bare = *options;
    bare.n_node_budgets = 0;
    Rw__PowerSettings *change = rw_message_copy(&bare);
    RW_EACH_FIELD (Rw__PowerSettings__NodeBudget, entry, earlier, node_budgets) {
        RW_APPEND(change, node_budgets, rw_message_copy(entry));
        change->node_budgets[change->n_node_budgets - 1]->watts = 0;
    }
    RW_EACH_FIELD (Rw__PowerSettings__NodeBudget, entry, options, node_budgets)
        RW_APPEND(change, node_budgets, rw_message_copy(entry));
    return change;
}

bool rw_power_start(RwEngine *engine, const RwPowerOptions *options, GError **error)
{
    Rw__PowerSettings *stored = load(engine, SETTINGS, budget_of(engine)->settings, error);
    if (stored == NULL)
        return false;
    rw_budget_set(budget_of(engine), stored);
    if (!rw_power_options_given(options))
        return true;

    rw_auto Rw__PowerSettings *asked = rw_power_options_parse(options, error);
    rw_auto Rw__PowerSettings *earlier =
        asked != NULL ? load(engine, OPTIONS, &(Rw__PowerSettings)RW__POWER_SETTINGS__INIT, error)
                      : NULL;
    if (earlier == NULL || rw_message_equal(asked, earlier))
        return earlier != NULL;
    rw_auto Rw__PowerSettings *change = replacing(earlier, asked);
    return rw_power_change(engine, change, error) &&
           rw_store_set_setting(rw_engine_store(engine), OPTIONS, asked, error);
}
