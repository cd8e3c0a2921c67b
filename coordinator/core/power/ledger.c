#include "coordinator/core/power/ledger.h"

#include <math.h>

#include "coordinator/core/power/meter.h"

/* For a node that measures nothing: on the high side for a server's processors and memory. */
static const double ASSUMED_WATTS_PER_CORE = 10, ASSUMED_IDLE_PART = 0.3;
/* Of their power above idle. With a third of it, jobs that compute take about 45% longer. */
static const double LEAST_PART = 1.0 / 3;
/* Other programs count as tenants from this many busy cores, or one that is busy. */
static const double TENANT_CORES = 1;

static double others_load(const RwNode *node, bool *any_busy)
{
    double load = 0;
    for (int core = 0; core < (int)node->sample->n_cores; core++) {
        load += node->loads[core].latest;
        *any_busy = *any_busy || rw_node_core_is_busy(node, core);
    }
    return load > 0 ? load : 0;
}

static RwAccount open_account(RwNode *node, const RwBudget *budget)
{
    const Rw__Power *power = rw_meter_power(node);
    double cores = MAX(node->machine->n_cores + node->machine->pooled, 1);
    RwAccount account = {node, RW__POWER_STATUS__CONTROL__UNMEASURED,
                         .idle = cores * ASSUMED_WATTS_PER_CORE * ASSUMED_IDLE_PART,
                         .peak = cores * ASSUMED_WATTS_PER_CORE,
                         .limit = rw_budget_of_node(budget, node->name) * RW_BUDGET_USED};
    if (power != NULL) {
        account.control = power->can_cap ? RW__POWER_STATUS__CONTROL__CAPS
                                         : RW__POWER_STATUS__CONTROL__CANNOT_CAP;
        account.idle = power->idle_watts;
        account.least_cap = power->least_cap_watts;
        /* A node with no stated limits knows only the most that it has drawn so far. */
        bool loaded = power->peak_watts > 1.5 * power->idle_watts;
        account.peak =
            loaded ? power->peak_watts : account.idle + account.peak * (1 - ASSUMED_IDLE_PART);
    }
    account.per_core = (account.peak - account.idle) / cores;
    account.base = account.idle;
    return account;
}

static void add_tenants(RwAccount *account, const RwBudget *budget)
{
    const RwNode *node = account->node;
    bool busy = false;
    double load = node->online && node->sample != NULL ? others_load(node, &busy) : 0;
    account->base = MIN(account->idle + load * account->per_core, account->peak);
    if (!node->online)
        account->control = RW__POWER_STATUS__CONTROL__OFFLINE;
    else if (rw_account_takes_caps(account) && (busy || load >= TENANT_CORES) &&
             !budget->settings->cap_others)
        account->control = RW__POWER_STATUS__CONTROL__SHARED;
}

/* A node that no cap holds may draw more than its jobs explain, or be about to. */
static void add_surprise(RwAccount *account, const RwNode *node)
{
    const Rw__Power *power = rw_meter_power(node);
    if (power == NULL || !node->online || rw_account_takes_caps(account))
        return;
    double seen = MAX(power->watts, power->predicted_watts);
    account->base += MAX(seen - account->base - account->jobs, 0);
    account->peak = MAX(account->peak, power->watts);
}

static double floor_with(const RwAccount *account, double more)
{
    double jobs = account->jobs + more, demand = MIN(account->base + jobs, account->peak);
    double cap = account->node->power.cap_watts;
    if (account->control == RW__POWER_STATUS__CONTROL__OFFLINE && jobs > 0 && cap > 0)
        return cap;
    if (!rw_account_takes_caps(account))
        return demand;
    return MIN(demand,
               MAX(account->least_cap, account->base + (demand - account->base) * LEAST_PART));
}

double rw_account_floor(const RwAccount *account)
{
    return floor_with(account, 0);
}

double rw_account_demand(const RwAccount *account)
{
    return MIN(account->base + account->jobs, account->peak);
}

double rw_account_prediction(const RwAccount *account)
{
    double cap = account->node->power.cap_watts;
    const Rw__Power *power = account->node->online ? rw_meter_power(account->node) : NULL;
    double seen = power != NULL ? MAX(power->watts, power->predicted_watts) : 0;
    return MIN(MAX(rw_account_demand(account), seen), cap > 0 ? cap : INFINITY);
}

void rw_ledger_add(RwLedger *ledger, const RwJob *job, const Rw__Allocation *allocation, int sign)
{
    const RwModel *model = ledger->cluster->model;
    double draw = rw_meter_draw(job, model);
    double all_cores = (double)MAX(rw_job_cores(job, allocation->ranks), 1);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        const RwNode *node = rw_cluster_find(ledger->cluster, share->node);
        double cores = sign * (double)rw_job_cores(job, share->ranks);
        if (node == NULL) {
            ledger->unplaced += cores * ASSUMED_WATTS_PER_CORE;
            ledger->committed += cores * ASSUMED_WATTS_PER_CORE;
            continue;
        }
        RwAccount *account = &ledger->accounts[node->index];
        ledger->committed -= rw_account_floor(account);
        account->jobs += cores * draw * account->per_core;
        double at_stake = cores * rw_meter_sensitivity(job, node->name, model);
        account->cores_at_stake += at_stake;
        account->jobs_at_stake += at_stake / all_cores;
        ledger->committed += rw_account_floor(account);
    }
}

RwLedger rw_ledger_open(const RwCluster *cluster, RwLedgerView view)
{
    RwLedger ledger = {cluster, g_new0(RwAccount, cluster->nodes->len),
                       .limit = rw_budget_of_cluster(cluster->budget) * RW_BUDGET_USED};
    RW_EACH (RwNode, node, cluster->nodes) {
        ledger.accounts[node->index] = open_account(node, cluster->budget);
        if (view != RW_LEDGER_AT_BEST)
            add_tenants(&ledger.accounts[node->index], cluster->budget);
    }
    if (view == RW_LEDGER_NOW)
        RW_EACH (RwJob, job, cluster->holders)
            rw_ledger_add(&ledger, job, rw_job_allocation(job), 1);

    ledger.committed = ledger.unplaced;
    RW_EACH (RwNode, node, cluster->nodes) {
        if (view == RW_LEDGER_NOW)
            add_surprise(&ledger.accounts[node->index], node);
        ledger.committed += rw_account_floor(&ledger.accounts[node->index]);
    }
    return ledger;
}

void rw_ledger_clear(RwLedger *ledger)
{
    g_clear_pointer(&ledger->accounts, g_free);
}

/* A job's ranks on one node. */
typedef struct {
    const RwAccount *account;
    uint32_t *room;
    double per_rank; /* without a cap */
    double cost;     /* of the whole room */
} Lot;

static double cost_of(const Lot *lot, uint32_t ranks)
{
    return floor_with(lot->account, ranks * lot->per_rank) - rw_account_floor(lot->account);
}

/* To whole steps of ranks that cost at most `watts`. */
static void trim_lot(Lot *lot, uint32_t step, double watts)
{
    uint32_t low = 0, high = *lot->room / step;
    while (low < high) {
        uint32_t middle = (low + high + 1) / 2;
        if (cost_of(lot, middle * step) <= watts)
            low = middle;
        else
            high = middle - 1;
    }
    *lot->room = low * step;
    lot->cost = cost_of(lot, *lot->room);
}

static int cheapest_first(gconstpointer a, gconstpointer b)
{
    const Lot *first = a, *second = b;
    double one = first->cost / *first->room, other = second->cost / *second->room;
    return (one > other) - (one < other)
               ?: (first->room > second->room) - (first->room < second->room);
}

static GArray *list_lots(const RwLedger *ledger, const Rw__Request *request, uint32_t step,
                         uint32_t *rooms)
{
    GArray *lots = g_array_new(FALSE, FALSE, sizeof(Lot));
    double draw = rw_meter_usual_draw(request, ledger->cluster->model) * request->cores_per_rank;
    for (guint i = 0; i < ledger->cluster->nodes->len; i++) {
        const RwAccount *account = &ledger->accounts[i];
        if (rooms[i] == 0)
            continue;
        Lot lot = {account, &rooms[i], draw * account->per_core};
        lot.cost = cost_of(&lot, rooms[i]);
        if (rw_account_floor(account) + lot.cost > account->limit)
            trim_lot(&lot, step, account->limit - rw_account_floor(account));
        if (rooms[i] > 0)
            g_array_append_val(lots, lot);
    }
    return lots;
}

uint32_t rw_ledger_fit(const RwLedger *ledger, const Rw__Request *request, uint32_t wanted,
                       double watts, uint32_t *rooms, double *cost)
{
    const Rw__Pods *pods = request->pods;
    uint32_t step = pods != NULL ? MAX(pods->ranks_per_worker, 1) : 1, ranks = 0;
    g_autoptr(GArray) lots = list_lots(ledger, request, step, rooms);
    double all = 0, dearest = 0, spent = 0;
    for (guint i = 0; i < lots->len; i++) {
        all += g_array_index(lots, Lot, i).cost;
        dearest = MAX(dearest, g_array_index(lots, Lot, i).per_rank);
    }
    bool scarce = MIN(all, wanted * dearest) > watts;
    if (scarce)
        g_array_sort(lots, cheapest_first);
    for (guint i = 0; i < lots->len; i++) {
        Lot *lot = &g_array_index(lots, Lot, i);
        if (scarce && spent + lot->cost > watts)
            trim_lot(lot, step, watts - spent);
        spent += lot->cost;
        ranks += *lot->room;
    }
    if (cost != NULL)
        *cost = spent;
    return ranks;
}
