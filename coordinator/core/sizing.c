#include "coordinator/core/sizing.h"

#include <math.h>

#include "coordinator/core/fit.h"

/* A larger size must be better by this factor: less is noise, and the cores may be wanted. */
static const double WORTH_GROWING = 0.98;
/* The slowest rank sets the pace, and one that shares its core runs at half speed. */
static const double CROWDED_SLOWDOWN = 2;

static void add_option(RwSizing *sizing, uint32_t ranks)
{
    size_t at = 0;
    while (at < sizing->n_options && sizing->options[at].ranks < ranks)
        at++;
    if (ranks == 0 || (at < sizing->n_options && sizing->options[at].ranks == ranks))
        return;
    memmove(&sizing->options[at + 1], &sizing->options[at],
            (sizing->n_options++ - at) * sizeof sizing->options[0]);
    sizing->options[at] = (Rw__Decision__Option)RW__DECISION__OPTION__INIT;
    sizing->options[at].ranks = ranks;
}

/* The sizes that the moment suggests, and a ladder of even ratios over the rest of the range. */
static void list_options(RwSizing *sizing, const RwJob *job, const uint32_t *hints, size_t n_hints)
{
    const RwSizes *sizes = &job->sizes;
    uint32_t smallest = rw_sizes_ceiling(sizes, 1), largest = rw_sizes_floor(sizes, sizing->most);
    if (largest == 0)
        return;
    for (size_t i = 0; i < n_hints; i++)
        add_option(sizing, rw_sizes_floor(sizes, MIN(hints[i], largest)));

    double span = (double)largest / smallest;
    int steps = (int)CLAMP(ceil(log(span) / log(1.3)), 1, (double)(RW_MAX_OPTIONS - n_hints - 1));
    for (int step = 0; step <= steps; step++)
        add_option(sizing, rw_sizes_floor(sizes, lround(smallest * pow(span, 1.0 * step / steps))));
}

/* How many jobs a core-second holds up, in effect: those that wait now, and those that are likely
 * to come. Nobody is held up by a job that has the cluster to itself. */
static double price_of_cores(RwDemand demand)
{
    if (demand.queued + demand.running == 0)
        return 0;
    return demand.queued + demand.usual + 8 * demand.usual / (demand.usual + 1);
}

static uint32_t count_crowded(const RwCluster *cluster)
{
    uint32_t crowded = 0;
    RW_EACH (RwNode, node, cluster->nodes)
        crowded += node->online ? node->crowded : 0;
    return crowded;
}

bool rw_sizing_choose(RwSizing *sizing, const RwJob *job, const RwCluster *cluster,
                      const RwOutlook *outlook, RwDemand demand)
{
    const Rw__Request *request = rw_job_request(job);
    *sizing = (RwSizing){
        .demand = demand, .most = rw_fit_most(request, cluster), .crowded = count_crowded(cluster)};
    double cores = (double)rw_cluster_cores(cluster);
    uint32_t room = rw_outlook_room(outlook, request, 0, NULL);
    uint32_t quiet =
        room - MIN(room, (sizing->crowded + request->cores_per_rank - 1) / request->cores_per_rank);
    const uint32_t hints[] = {request->preferred_ranks, room, quiet,
                              rw_outlook_room(outlook, request, INFINITY, NULL)};
    list_options(sizing, job, hints, G_N_ELEMENTS(hints));

    for (size_t i = 0; i < sizing->n_options; i++) {
        Rw__Decision__Option *option = &sizing->options[i];
        bool shares_a_core = sizing->crowded > 0 && option->ranks > quiet;
        option->run_seconds =
            rw_job_seconds(job, option->ranks) * (shares_a_core ? CROWDED_SLOWDOWN : 1);
    }
    sizing->put_off = rw_outlook_set_waits(outlook, request, sizing->options, sizing->n_options);

    double price = price_of_cores(demand), least = INFINITY;
    for (size_t i = 0; i < sizing->n_options; i++) {
        const Rw__Decision__Option *option = &sizing->options[i];
        double share = (double)option->ranks * request->cores_per_rank / cores;
        double cost = option->wait_seconds + option->run_seconds * (1 + price * share);
        if (cost < least * WORTH_GROWING) {
            least = cost;
            sizing->chosen = i;
        }
    }
    return isfinite(least);
}
