#include "coordinator/core/resize/resize.h"

#include "common/error.h"
#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/place/place.h"
#include "coordinator/core/pods/workers.h"

bool rw_resize_check(const RwJob *job, GError **error)
{
    const Rw__Job *record = job->record;
    if (record->request->resizable == RW__REQUEST__RESIZABLE__NO)
        return rw_fail(error, RW_ERROR_REFUSED, "it was not submitted as resizable");
    if (record->request->pods != NULL && record->request->pods->ranks_per_worker > 0)
        return rw_fail(error, RW_ERROR_REFUSED, "its workers are of a fixed size");
    if (record->state != RW__JOB__STATE__RUNNING || record->cancelling)
        return rw_fail(error, RW_ERROR_REFUSED, "it is not running");
    return record->offer == NULL || rw_fail(error, RW_ERROR_REFUSED, "it is being resized already");
}

static bool check_size(const RwJob *job, uint32_t ranks, GError **error)
{
    const Rw__Request *request = rw_job_request(job);
    int64_t more = rw_job_cores(job, ranks) - rw_job_held_cores(job);
    if (ranks == 0 || rw_sizes_floor(&job->sizes, ranks) != ranks)
        return rw_fail(error, RW_ERROR_INVALID, "%u is not among its sizes, %u..%u%s%s", ranks,
                       request->min_ranks, request->max_ranks, *request->sizes ? " " : "",
                       request->sizes);
    if (more == 0)
        return rw_fail(error, RW_ERROR_INVALID, "it has that size");
    return more <= rw_owner_allowance(job->owner) ||
           rw_fail(error, RW_ERROR_REFUSED, "%s may hold %" G_GINT64_FORMAT " cores",
                   job->owner->name, job->owner->max_cores);
}

/* Not so once the node has come back in another shape. */
static bool has_its_cores(const Rw__Share *share, const RwMachine *machine)
{
    if (machine->pooled > 0)
        return true;
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL) ?: rw_cpuset_new();
    g_autoptr(RwCpuSet) cores = rw_machine_cores_of(machine, cpus);
    g_autofree char *whole = rw_machine_format_cpus(machine, cores);
    return g_str_equal(whole, share->cpus);
}

static bool check_nodes(const RwJob *job, const RwCluster *cluster, GError **error)
{
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares) {
        const RwNode *node = rw_cluster_find(cluster, share->node);
        if (node == NULL || !node->online)
            return rw_fail(error, RW_ERROR_UNAVAILABLE, "node %s is offline", share->node);
        if (!has_its_cores(share, node->machine))
            return rw_fail(error, RW_ERROR_REFUSED, "the CPUs of node %s have changed",
                           share->node);
    }
    return true;
}

static int largest_first(const void *a, const void *b)
{
    return (int)(*(Rw__Share *const *)b)->ranks - (int)(*(Rw__Share *const *)a)->ranks;
}

/* The smallest shares go first, which frees the most nodes. */
static void shrink(Rw__Allocation *allocation, uint32_t surplus)
{
    qsort(allocation->shares, allocation->n_shares, sizeof *allocation->shares, largest_first);
    Rw__Share *last = allocation->shares[allocation->n_shares - 1];
    while (last->ranks <= surplus) {
        surplus -= last->ranks;
        rw_message_free(last);
        last = allocation->shares[--allocation->n_shares - 1];
    }
    last->ranks -= surplus;
    while (last->n_bindings > last->ranks)
        rw_message_free(last->bindings[--last->n_bindings]);
}

static void merge_share(Rw__Allocation *allocation, const Rw__Share *added)
{
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        if (g_str_equal(share->node, added->node)) {
            share->ranks += added->ranks;
            share->confined = share->confined && added->confined;
            RW_EACH_FIELD (Rw__Binding, binding, added, bindings)
                RW_APPEND(share, bindings, rw_message_copy(binding));
            return;
        }
    }
    RW_APPEND(allocation, shares, rw_message_copy(added));
}

static uint32_t count_room(const RwJob *job, const RwNode *node, bool own_nodes_only)
{
    const Rw__Request *request = rw_job_request(job);
    const Rw__Share *share = rw_job_share_on(job, node->name);
    if (share == NULL || share->ranks == 0)
        return own_nodes_only || rw_workers_stay(request) ? 0
                                                          : rw_fit_ranks(request, node, node->free);
    RwRoom room = node->free;
    room.memory += (int64_t)request->memory; /* it has that already */
    return request->pods != NULL ? rw_pods_fit_more(request, node)
                                 : rw_fit_ranks(request, node, room);
}

uint32_t rw_resize_fewest(const RwJob *job)
{
    if (!rw_workers_stay(rw_job_request(job)))
        return 1;
    uint32_t workers = 0;
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares)
        workers += share->ranks > 0;
    return rw_sizes_ceiling(&job->sizes, workers);
}

uint32_t rw_resize_most(const RwJob *job, const RwCluster *cluster)
{
    if (!rw_workers_stay(rw_job_request(job)))
        return UINT32_MAX;
    uint32_t ranks = job->record->ranks;
    RW_EACH (RwNode, node, cluster->nodes)
        ranks += rw_node_is_open(node) ? count_room(job, node, true) : 0;
    return ranks;
}

/* Fills `rooms` from `given`, or else from what is free, and returns their sum. */
static uint32_t list_rooms(const RwJob *job, const RwCluster *cluster, const uint32_t *given,
                           bool own_nodes_only, uint32_t *rooms)
{
    uint32_t total = 0;
    RW_EACH (RwNode, node, cluster->nodes) {
        uint32_t fit = rw_node_is_open(node) ? count_room(job, node, own_nodes_only) : 0;
        total += rooms[node->index] = given != NULL ? MIN(given[node->index], fit) : fit;
    }
    return total;
}

static bool grow(Rw__Allocation *allocation, const RwJob *job, uint32_t more,
                 const RwCluster *cluster, const uint32_t *given, GError **error)
{
    g_autofree uint32_t *rooms = g_new(uint32_t, cluster->nodes->len);
    uint32_t room = list_rooms(job, cluster, given, true, rooms);
    if (room < more)
        room = list_rooms(job, cluster, given, false, rooms);
    if (room < more)
        return rw_fail(error, RW_ERROR_REFUSED, "there is room for %u more rank%s, not for %u",
                       room, rw_plural(room), more);

    rw_auto Rw__Allocation *added =
        (rw_job_request(job)->pods != NULL ? rw_workers_place : rw_place)(job, more, cluster,
                                                                          rooms);
    RW_EACH_FIELD (Rw__Share, share, added, shares)
        merge_share(allocation, share);
    allocation->slowdown = MAX(allocation->slowdown, added->slowdown);
    return true;
}

static bool change(Rw__Allocation *allocation, const RwJob *job, uint32_t ranks,
                   const RwCluster *cluster, const uint32_t *rooms, GError **error)
{
    if (ranks > allocation->ranks)
        return grow(allocation, job, ranks - allocation->ranks, cluster, rooms, error);
    if (rw_job_request(job)->pods != NULL)
        return rw_workers_shrink(allocation, rw_job_request(job), allocation->ranks - ranks, error);
    shrink(allocation, allocation->ranks - ranks);
    return true;
}

/* Brings all else in a share into line with its ranks and bindings. */
static void recount(Rw__Share *share, const Rw__Request *request, const RwMachine *machine)
{
    RwRoom demand = rw_fit_demand(request, share->ranks);
    share->cores = (uint32_t)demand.cores;
    share->memory = (uint64_t)demand.memory;
    share->huge_pages = (uint64_t)demand.huge_pages;
    if (machine->pooled > 0)
        return;

    g_autoptr(RwCpuSet) cores = rw_cpuset_new();
    RW_EACH_FIELD (Rw__Binding, binding, share, bindings) {
        g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(binding->cpus, NULL);
        g_autoptr(RwCpuSet) own = rw_machine_cores_of(machine, cpus);
        hwloc_bitmap_or(cores, cores, own);
    }
    rw_take_string(&share->cpus, rw_machine_format_cpus(machine, cores));
    rw_take_string(&share->mems, rw_machine_format_mems(machine, cores));
    g_free(share->domain_cores);
    share->domain_cores = g_new0(uint32_t, share->n_domain_cores = machine->n_domains);
    RW_EACH_BIT (core, cores)
        share->domain_cores[machine->cores[core].domain]++;
}

Rw__Allocation *rw_resize_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                                const uint32_t *rooms, GError **error)
{
    if (!rw_resize_check(job, error) || !check_size(job, ranks, error) ||
        !check_nodes(job, cluster, error))
        return NULL;
    rw_auto Rw__Allocation *allocation = rw_message_copy(rw_job_allocation(job));
    if (!change(allocation, job, ranks, cluster, rooms, error))
        return NULL;

    allocation->ranks = 0;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        const RwNode *node = rw_cluster_find(cluster, share->node);
        recount(share, rw_job_request(job), node->machine);
        if (rw_job_request(job)->pods != NULL)
            rw_workers_recount(share, rw_job_share_on(job, share->node), rw_job_request(job), node);
        for (size_t i = 0; i < share->n_bindings; i++)
            share->bindings[i]->rank = allocation->ranks + i;
        allocation->ranks += share->ranks;
    }
    allocation->time_limit = rw_job_time_limit(job, ranks) * MAX(allocation->slowdown, 1);
    return g_steal_pointer(&allocation);
}
