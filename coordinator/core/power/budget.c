#include "coordinator/core/power/budget.h"

#include <math.h>

#include "common/error.h"

static const double MOST_WATTS = 1e9;

enum {
    MOST_NODE_BUDGETS = 10000,
    LONGEST_NAME = 253,
};

RwBudget *rw_budget_new(void)
{
    RwBudget *budget = g_new(RwBudget, 1);
    *budget = (RwBudget){RW_NEW(power_settings), g_hash_table_new(g_str_hash, g_str_equal)};
    return budget;
}

void rw_budget_free(RwBudget *budget)
{
    g_hash_table_unref(budget->by_node);
    rw_message_free(budget->settings);
    g_free(budget);
}

static bool check_watts(double watts, GError **error)
{
    return watts == 0 || (watts >= 1 && watts <= MOST_WATTS) ||
           rw_fail(error, RW_ERROR_INVALID, "a power budget is from 1 W to 1000 MW, or 0 for none");
}

static bool check(const Rw__PowerSettings *change, GError **error)
{
    RW_EACH_FIELD (Rw__PowerSettings__NodeBudget, entry, change, node_budgets) {
        if (strlen(entry->node) > LONGEST_NAME)
            return rw_fail(error, RW_ERROR_INVALID, "a node's name has at most %d bytes",
                           LONGEST_NAME);
        if (!check_watts(entry->watts, error))
            return false;
    }
    if (!(change->allowed_slowdown >= 0 && change->allowed_slowdown <= 1))
        return rw_fail(error, RW_ERROR_INVALID, "the allowed slowdown is from 0 to 100%%");
    return check_watts(change->budget_watts, error);
}

static void index_entries(GHashTable *by_node, const Rw__PowerSettings *settings)
{
    RW_EACH_FIELD (Rw__PowerSettings__NodeBudget, entry, settings, node_budgets)
        g_hash_table_replace(by_node, entry->node, entry);
}

static void keep_latest(Rw__PowerSettings *amended, const Rw__PowerSettings *from,
                        GHashTable *latest)
{
    RW_EACH_FIELD (Rw__PowerSettings__NodeBudget, entry, from, node_budgets)
        if (entry->watts > 0 && g_hash_table_lookup(latest, entry->node) == entry)
            RW_APPEND(amended, node_budgets, rw_message_copy(entry));
}

Rw__PowerSettings *rw_budget_amend(const Rw__PowerSettings *settings,
                                   const Rw__PowerSettings *change, GError **error)
{
    if (!check(change, error))
        return NULL;
    rw_auto Rw__PowerSettings *amended = RW_NEW(power_settings);
    amended->has_budget_watts_case = RW__POWER_SETTINGS__HAS_BUDGET_WATTS_BUDGET_WATTS;
    amended->has_cap_others_case = RW__POWER_SETTINGS__HAS_CAP_OTHERS_CAP_OTHERS;
    amended->has_allowed_slowdown_case = RW__POWER_SETTINGS__HAS_ALLOWED_SLOWDOWN_ALLOWED_SLOWDOWN;
    amended->budget_watts = (change->has_budget_watts_case ? change : settings)->budget_watts;
    amended->cap_others = (change->has_cap_others_case ? change : settings)->cap_others;
    amended->allowed_slowdown =
        (change->has_allowed_slowdown_case ? change : settings)->allowed_slowdown;

    g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
    index_entries(latest, settings);
    index_entries(latest, change);
    keep_latest(amended, settings, latest);
    keep_latest(amended, change, latest);
    if (amended->n_node_budgets <= MOST_NODE_BUDGETS)
        return g_steal_pointer(&amended);
    g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "at most %d nodes can have their own budget",
                MOST_NODE_BUDGETS);
    return NULL;
}

void rw_budget_set(RwBudget *budget, Rw__PowerSettings *settings)
{
    g_hash_table_remove_all(budget->by_node);
    RW_REPLACE(budget->settings, settings);
    index_entries(budget->by_node, settings);
}

double rw_budget_of_cluster(const RwBudget *budget)
{
    return budget->settings->budget_watts > 0 ? budget->settings->budget_watts : INFINITY;
}

double rw_budget_of_node(const RwBudget *budget, const char *node)
{
    const Rw__PowerSettings__NodeBudget *entry =
        g_hash_table_lookup(budget->by_node, node) ?: g_hash_table_lookup(budget->by_node, "");
    return entry != NULL ? entry->watts : INFINITY;
}

double rw_budget_allowed_slowdown(const RwBudget *budget, const Rw__Request *request)
{
    return request->has_allowed_slowdown_case ? request->allowed_slowdown
                                              : budget->settings->allowed_slowdown;
}
