/* What each node is predicted to draw, and how far a cap could bring that down. A snapshot. */
#pragma once
#include "coordinator/core/power/budget.h"

/* The part of a budget that is planned with. Hardware keeps a cap to within about 1%. */
#define RW_BUDGET_USED 0.985

/* One node, in watts. */
typedef struct {
    RwNode *node;
    Rw__PowerStatus__Control control;
    double idle, peak, least_cap;
    double limit;    /* the usable part of its own budget, or INFINITY */
    double per_core; /* above idle, at the peak */
    double base;     /* idle, and all that is not our jobs' */
    double jobs;     /* what ours would add without a cap */
    /* What a slower clock holds up: cores, and jobs by their part here. Each counts for the part of
     * its time that follows the clock. */
    double cores_at_stake, jobs_at_stake;
} RwAccount;

typedef struct {
    const RwCluster *cluster;
    RwAccount *accounts; /* by node */
    double unplaced;     /* for jobs on nodes that have not joined yet */
    double committed;    /* the nodes' floors, and that */
    double limit;        /* the usable part of the cluster's budget, or INFINITY */
} RwLedger;

typedef enum {
    RW_LEDGER_NOW,
    RW_LEDGER_AFTER_JOBS, /* once ours have ended */
    RW_LEDGER_AT_BEST,    /* and other programs too, with every node online */
} RwLedgerView;

RwLedger rw_ledger_open(const RwCluster *cluster, RwLedgerView view);
void rw_ledger_clear(RwLedger *ledger);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwLedger, rw_ledger_clear)

/* Adds the job on this allocation, or with a `sign` of -1 takes it away. */
void rw_ledger_add(RwLedger *ledger, const RwJob *job, const Rw__Allocation *allocation, int sign);

/* Trims `rooms`, by node, to ranks that keep within the nodes' budgets and add at most `watts` to
 * their floors, wherever `wanted` of them go. Returns how many are left, and sets `cost`, which may
 * be NULL, to what all of those would add. */
uint32_t rw_ledger_fit(const RwLedger *ledger, const Rw__Request *request, uint32_t wanted,
                       double watts, uint32_t *rooms, double *cost);

static inline bool rw_account_takes_caps(const RwAccount *account)
{
    return account->control == RW__POWER_STATUS__CONTROL__CAPS;
}

/* What the node would draw, at most, without a cap. */
double rw_account_demand(const RwAccount *account);
/* The least that it can be held to, without slowing its jobs by more than about half. */
double rw_account_floor(const RwAccount *account);
/* Its demand or its agent's forecast, as far as its cap allows. */
double rw_account_prediction(const RwAccount *account);
