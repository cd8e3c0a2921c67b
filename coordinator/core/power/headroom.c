#include "coordinator/core/power/headroom.h"

#include <math.h>

#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/power/ledger.h"
#include "coordinator/core/power/meter.h"

struct RwHeadroom {
    RwLedger ledger, later; /* now, and after our jobs */
    double now;

    double reserved_from; /* in seconds from now; INFINITY without a reservation */
    double spare;         /* the watts that the reservation leaves over */
    bool awaited;
};

RwHeadroom *rw_headroom_new(const RwCluster *cluster, double now)
{
    if (!rw_budget_binds(cluster->budget))
        return NULL;
    RwHeadroom *headroom = g_new(RwHeadroom, 1);
    *headroom = (RwHeadroom){rw_ledger_open(cluster, RW_LEDGER_NOW),
                             rw_ledger_open(cluster, RW_LEDGER_AFTER_JOBS), now, INFINITY};
    return headroom;
}

void rw_headroom_free(RwHeadroom *headroom)
{
    if (headroom == NULL)
        return;
    rw_ledger_clear(&headroom->ledger);
    rw_ledger_clear(&headroom->later);
    g_free(headroom);
}

static double left_in(const RwLedger *ledger)
{
    return ledger->limit - ledger->committed;
}

/* What the cluster could give a job, were none of ours running. */
typedef struct {
    uint32_t ranks;
    double per_rank; /* in watts */
} Prospect;

static Prospect prospect_of(const RwHeadroom *headroom, const RwJob *job)
{
    const GPtrArray *nodes = headroom->later.cluster->nodes;
    g_autofree uint32_t *rooms = g_new0(uint32_t, nodes->len);
    RW_EACH (RwNode, node, nodes)
        if (rw_node_is_open(node))
            rooms[node->index] = rw_fit_ranks(rw_job_request(job), node, node->capacity);
    double cost;
    uint32_t ranks = rw_ledger_fit(&headroom->later, rw_job_request(job), UINT32_MAX,
                                   left_in(&headroom->later), rooms, &cost);
    return (Prospect){ranks, cost / MAX(ranks, 1)};
}

static double load_of(const RwJob *holder, const RwCluster *cluster)
{
    return (double)rw_job_held_cores(holder) * rw_meter_draw(holder, cluster->model);
}

/* Goes through the holders as they end. Each is taken to free watts in proportion to its load. */
typedef struct {
    const RwHeadroom *headroom;
    guint next;
    double per_load;
    double wait, watts; /* left by then */
} Future;

static Future future_of(const RwHeadroom *headroom)
{
    const RwCluster *cluster = headroom->ledger.cluster;
    double load = 0;
    RW_EACH (RwJob, holder, cluster->holders)
        load += load_of(holder, cluster);
    double held = headroom->ledger.committed - headroom->later.committed;
    return (Future){headroom, .per_load = load > 0 ? held / load : 0,
                    .watts = left_in(&headroom->ledger)};
}

/* Past one more holder, unless none ends within `seconds`. */
static bool advance(Future *future, double seconds)
{
    const RwCluster *cluster = future->headroom->ledger.cluster;
    if (future->next == cluster->holders->len)
        return false;
    const RwJob *holder = cluster->holders->pdata[future->next];
    double wait = MAX(holder->expected_end - future->headroom->now, RW_MOMENT);
    if (wait > seconds)
        return false;
    future->next++;
    future->wait = wait;
    future->watts += load_of(holder, cluster) * future->per_load;
    return true;
}

static double wait_for(Future *future, double watts)
{
    while ((future->next == 0 || future->watts < watts) && advance(future, INFINITY))
        continue;
    return MAX(future->wait, RW_MOMENT);
}

/* A job that outlasts the start of the reservation gets only what that leaves. Which nodes that
 * will need is not known, so it also keeps off those with a budget of their own. */
static uint32_t fit_now(const RwHeadroom *headroom, const RwJob *job,
                        const Rw__Decision__Option *option, uint32_t *rooms)
{
    const RwLedger *ledger = &headroom->ledger;
    double watts = left_in(ledger);
    if (rw_outlook_span(job, option) > headroom->reserved_from) {
        watts = MIN(watts, headroom->spare);
        for (guint i = 0; headroom->awaited && i < ledger->cluster->nodes->len; i++)
            if (isfinite(ledger->accounts[i].limit))
                rooms[i] = 0;
    }
    return rw_ledger_fit(ledger, rw_job_request(job), option->ranks, watts, rooms, NULL);
}

static bool has_power_now(const RwHeadroom *headroom, const RwOutlook *outlook, const RwJob *job,
                          const Rw__Decision__Option *option)
{
    g_autofree uint32_t *rooms = g_new0(uint32_t, headroom->ledger.cluster->nodes->len);
    rw_outlook_room(outlook, rw_job_request(job), rw_outlook_span(job, option), rooms);
    return fit_now(headroom, job, option, rooms) >= option->ranks;
}

bool rw_headroom_delay(RwHeadroom *headroom, const RwOutlook *outlook, RwJob *job, RwSizing *sizing)
{
    sizing->lacks_power = false;
    job->power.ready_time = 0;
    if (headroom == NULL)
        return true;
    Prospect prospect = prospect_of(headroom, job);
    Future future = future_of(headroom);
    for (size_t i = 0; i < sizing->n_options; i++) {
        Rw__Decision__Option *option = &sizing->options[i];
        double watts = option->ranks * prospect.per_rank, wait = option->wait_seconds;
        if (wait == 0 ? has_power_now(headroom, outlook, job, option)
                      : watts <= left_in(&headroom->ledger) && option->ranks <= prospect.ranks)
            continue;
        option->wait_seconds =
            option->ranks > prospect.ranks ? INFINITY : MAX(wait, wait_for(&future, watts));
        sizing->lacks_power |= option->wait_seconds > wait;
        if (i == 0 && option->wait_seconds > wait)
            job->power.ready_time = headroom->now + option->wait_seconds;
    }
    return isfinite(sizing->options[0].wait_seconds);
}

void rw_headroom_trim(const RwHeadroom *headroom, const RwJob *job,
                      const Rw__Decision__Option *option, uint32_t *rooms)
{
    if (headroom != NULL)
        fit_now(headroom, job, option, rooms);
}

static bool has_cores_now(const RwCluster *cluster, const RwJob *job, uint32_t ranks)
{
    uint32_t room = 0;
    RW_EACH (RwNode, node, cluster->nodes)
        room += rw_node_is_open(node) ? rw_fit_ranks(rw_job_request(job), node, node->free) : 0;
    return room >= ranks;
}

void rw_headroom_reserve(RwHeadroom *headroom, const RwJob *job, const Rw__Decision__Option *option)
{
    if (headroom == NULL)
        return;
    Future future = future_of(headroom);
    while (advance(&future, option->wait_seconds))
        continue;
    headroom->reserved_from = MAX(option->wait_seconds, RW_MOMENT);
    headroom->spare = future.watts - option->ranks * prospect_of(headroom, job).per_rank;
    headroom->awaited =
        job->power.ready_time > 0 || has_cores_now(headroom->ledger.cluster, job, option->ranks);
}

void rw_headroom_add(RwHeadroom *headroom, const RwJob *job)
{
    if (headroom == NULL)
        return;
    double before = headroom->ledger.committed;
    rw_ledger_add(&headroom->ledger, job, rw_job_allocation(job), 1);
    if (job->expected_end - headroom->now > headroom->reserved_from)
        headroom->spare -= headroom->ledger.committed - before;
}

bool rw_headroom_is_awaited(const RwHeadroom *headroom)
{
    return headroom != NULL && headroom->awaited;
}
