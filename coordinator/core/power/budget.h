/* The operator's limits on power.
 *
 * A budget is kept in two ways. headroom.h lets a job start only if every job could still be
 * slowed enough, and caps.h shares the watts out among the nodes. Both go by ledger.h, which
 * predicts each node's draw from what meter.h has learned. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

struct RwBudget {
    Rw__PowerSettings *settings;
    GHashTable *by_node; /* name -> its entry in the settings */
    bool has_capped;     /* some node may have a cap */
};

RwBudget *rw_budget_new(void);
void rw_budget_free(RwBudget *budget);

/* The settings as they would be after `change`. Fails if that makes no sense. */
Rw__PowerSettings *rw_budget_amend(const Rw__PowerSettings *settings,
                                   const Rw__PowerSettings *change, GError **error);
/* Takes the settings. */
void rw_budget_set(RwBudget *budget, Rw__PowerSettings *settings);

static inline bool rw_budget_binds(const RwBudget *budget)
{
    return budget->settings->budget_watts > 0 || budget->settings->n_node_budgets > 0;
}

/* Both INFINITY if there is none. */
double rw_budget_of_cluster(const RwBudget *budget);
double rw_budget_of_node(const RwBudget *budget, const char *node);

/* The job's own allowance for energy mode, or else the operator's. */
double rw_budget_allowed_slowdown(const RwBudget *budget, const Rw__Request *request);
