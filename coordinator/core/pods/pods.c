#include "coordinator/core/pods/pods.h"

#include <math.h>

#include "common/options.h"
#include "coordinator/core/cluster/fit.h"

uint32_t rw_pods_welcome(const Rw__Pods__Kind *kind, const RwNode *node)
{
    return rw_node_is_open(node) ? rw_welcomes_get(node->welcomes, kind->rules, node->index) : 0;
}

int64_t rw_pods_left(const RwNode *node, const RwRoom *room, const char *name)
{
    int offer = rw_node_find_offer(node, name);
    return offer >= 0 ? node->offers[offer].amount + room->named[offer] : 0;
}

int64_t rw_pods_cores_in(const RwNode *node, const RwRoom *room)
{
    if (room->cores <= 0 || rw_node_find_offer(node, "cpu") < 0)
        return room->cores;
    int64_t threads = rw_pods_left(node, room, "cpu") / 1000;
    return MIN(room->cores, threads / MAX(node->threads_per_core, 1));
}

static double per_rank(const Rw__Resource *resource, const Rw__Request *request, const RwNode *node)
{
    if (request->pods->ranks_per_worker == 0 && g_str_equal(resource->name, "cpu"))
        return 1000.0 * request->cores_per_rank * node->threads_per_core;
    return resource->per_rank;
}

/* A third of a device for each of three ranks is one device, whatever the rounding. */
static const double SLACK = 1e-6;

int64_t rw_pods_request(const Rw__Resource *resource, const Rw__Request *request,
                        const RwNode *node, uint32_t ranks)
{
    return resource->amount + (int64_t)ceil(per_rank(resource, request, node) * ranks - SLACK);
}

static void add_pods(RwRoom *room, const Rw__Pods__Kind *kind, const Rw__Request *request,
                     const RwNode *node, uint32_t ranks_each, int64_t count)
{
    RW_EACH_FIELD (Rw__Resource, resource, kind, resources) {
        int offer = rw_node_find_offer(node, resource->name);
        if (offer >= 0)
            room->named[offer] += count * rw_pods_request(resource, request, node, ranks_each);
    }
}

RwRoom rw_pods_take(const Rw__Request *request, const RwNode *node, uint32_t ranks)
{
    const Rw__Pods *pods = request->pods;
    uint32_t each = pods->ranks_per_worker ?: ranks, workers = ranks > 0 ? ranks / each : 0;
    RwRoom room = {pods->ranks_per_worker > 0 ? (int64_t)workers * pods->cores_per_worker
                                              : (int64_t)ranks * request->cores_per_rank,
                   (int64_t)(ranks * request->memory_per_rank)};
    add_pods(&room, pods->worker, request, node, each, workers);
    if (node->seated == request)
        add_pods(&room, pods->launcher, request, node, 0, 1);
    return room;
}

static int64_t at_most(int64_t count, int64_t left, int64_t each)
{
    return each > 0 ? MIN(count, MAX(left, 0) / each) : count;
}

static int64_t count_pods(const Rw__Pods__Kind *kind, const RwNode *node, const RwRoom *room)
{
    int64_t count = MIN(rw_pods_welcome(kind, node), RW_MAX_RANKS);
    for (size_t i = 0; count > 0 && i < kind->n_resources; i++)
        count = at_most(count, rw_pods_left(node, room, kind->resources[i]->name),
                        kind->resources[i]->amount);
    return count;
}

/* The ranks of the largest single worker. */
static int64_t size_worker(const Rw__Request *request, const RwNode *node, const RwRoom *room)
{
    int64_t ranks = at_most(RW_MAX_RANKS, room->cores, request->cores_per_rank);
    RW_EACH_FIELD (Rw__Resource, resource, request->pods->worker, resources) {
        double each = per_rank(resource, request, node);
        double left = (double)(rw_pods_left(node, room, resource->name) - resource->amount);
        if (each > 0)
            ranks = (int64_t)CLAMP((left + SLACK) / each, 0, (double)ranks);
    }
    return ranks;
}

uint32_t rw_pods_fit_more(const Rw__Request *request, const RwNode *node)
{
    const RwRoom *room = &node->free;
    int64_t ranks = at_most(RW_MAX_RANKS, room->cores, request->cores_per_rank);
    if (request->resizable == RW__REQUEST__RESIZABLE__MEMORY)
        ranks = at_most(ranks, rw_pods_left(node, room, "cpu"),
                        1000L * request->cores_per_rank * node->threads_per_core);
    else
        ranks = size_worker(request, node, room);
    return (uint32_t)at_most(ranks, room->memory, (int64_t)request->memory_per_rank);
}

/* Not so on a node with more threads to a core than the job was planned for. */
static bool pays_for_cores(const Rw__Pods *pods, const RwNode *node)
{
    RW_EACH_FIELD (Rw__Resource, resource, pods->worker, resources)
        if (g_str_equal(resource->name, "cpu"))
            return resource->amount >= 1000L * pods->cores_per_worker * node->threads_per_core;
    return pods->cores_per_worker == 0;
}

static uint32_t fit_workers(const Rw__Request *request, const RwNode *node, const RwRoom *room)
{
    const Rw__Pods *pods = request->pods;
    if (room->cores < rw_fit_unit(request))
        return 0;
    int64_t workers = count_pods(pods->worker, node, room), each = pods->ranks_per_worker;
    if (workers == 0 || !pays_for_cores(pods, node))
        return 0;
    int64_t ranks = each > 0 ? at_most(workers, room->cores, pods->cores_per_worker) * each
                             : size_worker(request, node, room);
    ranks = at_most(MIN(ranks, RW_MAX_RANKS), room->memory, (int64_t)request->memory_per_rank);
    return (uint32_t)(each > 0 ? ranks - ranks % each : ranks);
}

static uint32_t fit_beside_launcher(const Rw__Request *request, const RwNode *node, RwRoom room)
{
    add_pods(&room, request->pods->launcher, request, node, 0, -1);
    return request->pods->launcher_apart ? 0 : fit_workers(request, node, &room);
}

uint32_t rw_pods_fit(const Rw__Request *request, const RwNode *node, RwRoom room)
{
    return node->seated == request ? fit_beside_launcher(request, node, room)
                                   : fit_workers(request, node, &room);
}

/* The ranks that a launcher would displace, now or once the node is idle, whichever are more. */
static uint32_t cost_of_seat(const Rw__Request *request, const RwNode *node)
{
    return MAX(fit_workers(request, node, &node->free) -
                   fit_beside_launcher(request, node, node->free),
               fit_workers(request, node, &node->capacity) -
                   fit_beside_launcher(request, node, node->capacity));
}

/* Among seats that cost the same it takes the fullest node, so that empty ones stay whole. */
bool rw_pods_seat_launcher(const RwJob *job, const RwCluster *cluster)
{
    const Rw__Request *request = rw_job_request(job);
    if (request->pods == NULL)
        return true;
    const Rw__Pods__Kind *launcher = request->pods->launcher;
    RwNode *best = NULL;
    uint32_t least = UINT32_MAX;
    RW_EACH (RwNode, node, cluster->nodes) {
        node->seated = NULL;
        if (launcher == NULL || (least == 0 && node->free.cores >= best->free.cores) ||
            count_pods(launcher, node, &node->free) == 0)
            continue;
        uint32_t cost = cost_of_seat(request, node);
        if (best == NULL || cost < least ||
            (cost == least && node->free.cores < best->free.cores)) {
            best = node;
            least = cost;
        }
    }
    if (best != NULL)
        best->seated = request;
    return job->obstacle == NULL && (best != NULL || launcher == NULL);
}

static bool could_seat_launcher(const Rw__Request *request, const RwCluster *cluster)
{
    const Rw__Pods__Kind *launcher = request->pods->launcher;
    RW_EACH (RwNode, node, cluster->nodes)
        if (launcher != NULL && count_pods(launcher, node, &node->capacity) > 0)
            return true;
    return launcher == NULL;
}

uint32_t rw_pods_lacking(const RwJob *job, const RwCluster *cluster)
{
    uint32_t lacking = rw_sizes_ceiling(&job->sizes, 1);
    return lacking - rw_fit_up_to(rw_job_request(job), cluster, lacking);
}

bool rw_pods_are_stuck(const RwJob *job, const RwCluster *cluster)
{
    return rw_job_request(job)->pods != NULL &&
           (job->obstacle != NULL || rw_pods_lacking(job, cluster) > 0 ||
            !could_seat_launcher(rw_job_request(job), cluster));
}
