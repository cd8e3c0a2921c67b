#include "coordinator/core/power/verdict.h"

#include <math.h>

#include "common/error.h"
#include "common/units.h"
#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/power/ledger.h"

/* Fills `rooms` with the ranks that fit on each node but for power, and returns their sum. */
static uint32_t list_rooms(const Rw__Request *request, const RwCluster *cluster, RwLedgerView view,
                           uint32_t *rooms)
{
    uint32_t total = 0;
    RW_EACH (RwNode, node, cluster->nodes) {
        RwRoom room = view == RW_LEDGER_NOW ? node->free : node->capacity;
        bool counts = view == RW_LEDGER_AT_BEST || rw_node_is_open(node);
        total += rooms[node->index] = counts ? rw_fit_ranks(request, node, room) : 0;
    }
    return total;
}

static bool is_assumed(const RwLedger *ledger)
{
    for (guint i = 0; i < ledger->cluster->nodes->len; i++)
        if (ledger->accounts[i].control == RW__POWER_STATUS__CONTROL__UNMEASURED)
            return true;
    return false;
}

/* Why that many ranks lack power; NULL if they have it, or lack something else. */
static char *shortage_of(const Rw__Request *request, uint32_t ranks, const RwCluster *cluster,
                         RwLedgerView view)
{
    g_autofree uint32_t *rooms = g_new0(uint32_t, cluster->nodes->len);
    if (list_rooms(request, cluster, view, rooms) < ranks)
        return NULL;
    g_auto(RwLedger) ledger = rw_ledger_open(cluster, view);
    double left = ledger.limit - ledger.committed, cost;
    uint32_t on_nodes = rw_ledger_fit(&ledger, request, ranks, INFINITY, rooms, &cost);
    uint32_t fit = rw_ledger_fit(&ledger, request, ranks, left, rooms, NULL);
    if (fit >= ranks)
        return NULL;

    const char *basis = is_assumed(&ledger) ? " (assumed, where nodes measure no power)" : "";
    if (on_nodes < ranks)
        return g_strdup_printf("it needs %u rank%s, and the nodes' budgets leave power for %u%s",
                               ranks, rw_plural(ranks), on_nodes, basis);
    return g_strdup_printf(
        "it needs about %s for %u rank%s, and the budget of %s leaves %s, enough for %u%s",
        rw_watts_text(cost / on_nodes * ranks).text, ranks, rw_plural(ranks),
        rw_watts_text(rw_budget_of_cluster(cluster->budget)).text, rw_watts_text(MAX(left, 0)).text,
        fit, basis);
}

bool rw_verdict_admit(const Rw__Request *request, const RwCluster *cluster, GError **error)
{
    if (!rw_budget_binds(cluster->budget))
        return true;
    g_auto(RwSizes) sizes = {0};
    rw_sizes_init(&sizes, request->min_ranks, request->max_ranks, request->sizes, NULL);
    g_autofree char *why =
        shortage_of(request, rw_sizes_ceiling(&sizes, 1), cluster, RW_LEDGER_AT_BEST);
    return why == NULL ||
           rw_fail(error, RW_ERROR_NEVER_FITS, "the job can never fit the power budget: %s", why);
}

bool rw_verdict_resize(const RwJob *job, const Rw__Allocation *allocation, const RwCluster *cluster,
                       GError **error)
{
    if (!rw_budget_binds(cluster->budget) || allocation->ranks <= job->record->ranks)
        return true;
    g_auto(RwLedger) ledger = rw_ledger_open(cluster, RW_LEDGER_NOW);
    rw_ledger_add(&ledger, job, rw_job_allocation(job), -1);
    rw_ledger_add(&ledger, job, allocation, 1);
    if (ledger.committed > ledger.limit)
        return rw_fail(error, RW_ERROR_REFUSED, "the power budget of %s is %s short",
                       rw_watts_text(rw_budget_of_cluster(cluster->budget)).text,
                       rw_watts_text(ledger.committed - ledger.limit).text);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        const RwNode *node = rw_cluster_find(cluster, share->node);
        const RwAccount *account = node != NULL ? &ledger.accounts[node->index] : NULL;
        if (account != NULL && rw_account_floor(account) > account->limit)
            return rw_fail(error, RW_ERROR_REFUSED, "the power budget of node %s is %s short",
                           node->name,
                           rw_watts_text(rw_account_floor(account) - account->limit).text);
    }
    return true;
}

char *rw_verdict_why_wait(const RwJob *job, const RwCluster *cluster)
{
    if (!rw_budget_binds(cluster->budget))
        return NULL;
    const Rw__Request *request = rw_job_request(job);
    uint32_t fewest = rw_job_fewest_ranks(job);
    g_autofree char *never = shortage_of(request, fewest, cluster, RW_LEDGER_AT_BEST);
    if (never != NULL)
        return g_strconcat("cannot start until the power budget is raised: ", never, NULL);
    g_autofree char *now =
        shortage_of(request, job->waiting.ranks ?: fewest, cluster, RW_LEDGER_NOW);
    return now != NULL ? g_strconcat("waits for power: ", now, NULL) : NULL;
}
