#include "coordinator/core/power/status.h"

#include <math.h>

#include "coordinator/core/power/ledger.h"
#include "coordinator/core/power/meter.h"

static Rw__PowerStatus__Node *describe(const RwAccount *account, const Rw__Power *power,
                                       double budget)
{
    Rw__PowerStatus__Node *shown = RW_NEW(power_status__node);
    rw_set_string(&shown->name, account->node->name);
    shown->control = account->control;
    if (power != NULL) {
        shown->has_watts_case = RW__POWER_STATUS__NODE__HAS_WATTS_WATTS;
        shown->watts = power->watts;
    }
    shown->predicted_watts = (float)rw_account_prediction(account);
    shown->peak_watts = (float)account->peak;
    shown->cap_watts = (float)account->node->power.cap_watts;
    shown->budget_watts = isfinite(budget) ? (float)budget : 0;
    return shown;
}

static void add_account(Rw__PowerStatus *status, const RwAccount *account, const RwBudget *budget,
                        bool with_nodes)
{
    const Rw__Power *power = account->node->online ? rw_meter_power(account->node) : NULL;
    double own_budget = rw_budget_of_node(budget, account->node->name);
    status->predicted_watts += rw_account_prediction(account);
    status->peak_watts += account->peak;
    status->unmeasured_nodes += power == NULL;
    if (power != NULL) {
        status->has_watts_case = RW__POWER_STATUS__HAS_WATTS_WATTS;
        status->watts += power->watts;
        status->throttled_nodes += power->throttled != 0;
        status->nodes_over_budget += power->watts > own_budget;
    }
    if (with_nodes)
        RW_APPEND(status, nodes, describe(account, power, own_budget));
}

Rw__PowerStatus *rw_power_status(const RwCluster *cluster, bool with_nodes)
{
    g_auto(RwLedger) ledger = rw_ledger_open(cluster, RW_LEDGER_NOW);
    Rw__PowerStatus *status = RW_NEW(power_status);
    status->settings = rw_message_copy(cluster->budget->settings);
    status->predicted_watts = ledger.unplaced;
    status->committed_watts = ledger.committed;
    for (guint i = 0; i < cluster->nodes->len; i++)
        add_account(status, &ledger.accounts[i], cluster->budget, with_nodes);
    return status;
}
