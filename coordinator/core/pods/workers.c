#include "coordinator/core/pods/workers.h"

#include "common/error.h"
#include "coordinator/core/place/place.h"

static Rw__Share *share_on(Rw__Allocation *allocation, const RwNode *node)
{
    RW_EACH_FIELD (Rw__Share, share, allocation, shares)
        if (g_str_equal(share->node, node->name))
            return share;
    Rw__Share *share = RW_NEW(share);
    rw_set_string(&share->node, node->name);
    RW_APPEND(allocation, shares, share);
    return share;
}

/* Workers that share go where the most CPU is left for each rank, as kube-scheduler would spread
 * them. Each has one binding, without CPUs. */
static Rw__Allocation *spread(const RwJob *job, uint32_t workers, const RwCluster *cluster,
                              const uint32_t *rooms)
{
    g_autofree uint32_t *taken = g_new0(uint32_t, cluster->nodes->len);
    g_autofree double *cpu = g_new0(double, cluster->nodes->len);
    RW_EACH (RwNode, node, cluster->nodes)
        cpu[node->index] = (double)rw_pods_left(node, &node->free, "cpu") / (node->jobs->len + 1);

    Rw__Allocation *allocation = RW_NEW(allocation);
    allocation->number = job->record->attempt + 1;
    for (; workers > 0; workers--) {
        int best = -1;
        for (int i = 0; i < (int)cluster->nodes->len; i++)
            if (taken[i] < rooms[i] &&
                (best < 0 || cpu[i] / (taken[i] + 1) > cpu[best] / (taken[best] + 1)))
                best = i;
        g_return_val_if_fail(best >= 0, allocation);
        taken[best]++;
        Rw__Share *share = share_on(allocation, cluster->nodes->pdata[best]);
        Rw__Binding *binding = RW_NEW(binding);
        rw_set_string(&binding->node, share->node);
        RW_APPEND(share, bindings, binding);
        share->memory += rw_job_request(job)->memory_per_rank;
    }
    return allocation;
}

/* As nvidia.com/gpu and amd.com/gpu. */
static bool requests_gpu(const Rw__Pods__Kind *kind)
{
    RW_EACH_FIELD (Rw__Resource, resource, kind, resources)
        if (g_str_has_suffix(resource->name, "/gpu") && resource->amount > 0)
            return true;
    return false;
}

/* Places each worker of a fixed size as if it were one wide rank. */
static Rw__Allocation *place_units(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                                   const uint32_t *rooms)
{
    Rw__Request request = *rw_job_request(job);
    Rw__Job record = *job->record;
    RwJob plain = *job;
    uint32_t each = request.pods->ranks_per_worker ?: 1;
    g_autofree uint32_t *units = g_new0(uint32_t, cluster->nodes->len);
    RW_EACH (RwNode, node, cluster->nodes)
        units[node->index] = rooms[node->index] / each;

    if (request.pods->ranks_per_worker > 0)
        request.cores_per_rank = request.pods->cores_per_worker;
    request.memory_per_rank *= each;
    request.huge_pages_per_rank *= each;
    request.bandwidth_per_rank *= each;
    request.traffic = NULL; /* host files number the ranks node by node, so no mapping would hold */
    if (request.near == RW__REQUEST__DEVICE__ANY && requests_gpu(request.pods->worker))
        request.near = RW__REQUEST__DEVICE__GPU;
    request.pods = NULL;
    record.request = &request;
    plain.record = &record;
    return request.cores_per_rank > 0 ? rw_place(&plain, ranks / each, cluster, units)
                                      : spread(&plain, ranks / each, cluster, units);
}

/* The CPUs of each core of a worker or, if its ranks outnumber its cores, of each thread. */
static GPtrArray *list_seats(const RwMachine *machine, const char *list, uint32_t ranks)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(list, NULL);
    g_autoptr(RwCpuSet) cores = rw_machine_cores_of(machine, cpus);
    GPtrArray *seats = g_ptr_array_new_with_free_func((GDestroyNotify)hwloc_bitmap_free);
    bool whole = hwloc_bitmap_weight(cores) >= (int)ranks;
    RW_EACH_BIT (core, cores) {
        RW_EACH_BIT (thread, machine->cores[core].object->cpuset) {
            if (!whole || thread == hwloc_bitmap_first(machine->cores[core].object->cpuset))
                g_ptr_array_add(seats, rw_cpuset_new());
            hwloc_bitmap_set(seats->pdata[seats->len - 1], thread);
        }
    }
    return seats;
}

static void split_worker(Rw__Share *share, const RwMachine *machine, const Rw__Binding *worker,
                         uint32_t ranks)
{
    g_autoptr(GPtrArray) seats = list_seats(machine, worker->cpus, ranks);
    for (uint64_t rank = 0; rank < ranks; rank++) {
        g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
        uint64_t first = rank * seats->len / ranks, end = (rank + 1) * seats->len / ranks;
        for (uint64_t seat = first; seat < seats->len && seat < MAX(end, first + 1); seat++)
            hwloc_bitmap_or(cpus, cpus, seats->pdata[seat]);
        g_autoptr(RwCpuSet) cores = rw_machine_cores_of(machine, cpus);
        Rw__Binding *binding = rw_message_copy(worker);
        rw_take_string(&binding->cpus, rw_cpuset_format(cpus));
        rw_take_string(&binding->mems, rw_machine_format_mems(machine, cores));
        RW_APPEND(share, bindings, binding);
    }
}

static void split_workers(Rw__Share *share, const RwMachine *machine, uint32_t ranks_each)
{
    size_t count = share->n_bindings;
    g_autofree Rw__Binding **workers = g_steal_pointer(&share->bindings);
    share->n_bindings = 0;
    RW_EACH_OF (Rw__Binding, worker, workers, count) {
        split_worker(share, machine, worker, ranks_each);
        rw_message_free(worker);
    }
}

static void list_resources(Rw__Share *share, const Rw__Request *request, const RwNode *node)
{
    RwRoom taken = rw_pods_take(request, node, share->ranks);
    for (int i = 0; i < RW_MAX_NAMED; i++) {
        if (taken.named[i] == 0)
            continue;
        Rw__Resource *resource = RW_NEW(resource);
        rw_set_string(&resource->name, node->offers[i].name);
        resource->amount = taken.named[i];
        RW_APPEND(share, resources, resource);
    }
}

Rw__Allocation *rw_workers_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                                 const uint32_t *rooms)
{
    const Rw__Request *request = rw_job_request(job);
    g_return_val_if_fail(rooms != NULL, NULL);
    Rw__Allocation *allocation = place_units(job, ranks, cluster, rooms);
    RW_EACH (RwNode, node, cluster->nodes)
        if (node->seated == request)
            share_on(allocation, node)->launcher = true;

    allocation->ranks = 0;
    allocation->time_limit = rw_job_time_limit(job, ranks) * MAX(allocation->slowdown, 1);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        const RwNode *node = rw_cluster_find(cluster, share->node);
        if (request->pods->ranks_per_worker > 1)
            split_workers(share, node->machine, request->pods->ranks_per_worker);
        RW_EACH_FIELD (Rw__Binding, binding, share, bindings)
            binding->rank = allocation->ranks++;
        share->ranks = (uint32_t)share->n_bindings;
        list_resources(share, request, node);
    }
    return allocation;
}

/* Pods that stay are kept even. Otherwise the last goes first, which frees whole nodes. */
static Rw__Share *choose_donor(const Rw__Allocation *allocation, bool stay)
{
    Rw__Share *donor = NULL;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares)
        if (stay ? share->ranks >= (donor != NULL ? donor->ranks : 2) : share->ranks > 0)
            donor = share;
    return donor;
}

bool rw_workers_shrink(Rw__Allocation *allocation, const Rw__Request *request, uint32_t surplus,
                       GError **error)
{
    for (; surplus > 0; surplus--) {
        Rw__Share *donor = choose_donor(allocation, rw_workers_stay(request));
        if (donor == NULL)
            return rw_fail(error, RW_ERROR_REFUSED, "in memory, each of its workers keeps a rank");
        donor->n_bindings = --donor->ranks;
        rw_message_free(donor->bindings[donor->ranks]);
    }
    size_t kept = 0;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        if (share->ranks > 0 || share->launcher)
            allocation->shares[kept++] = share;
        else
            rw_message_free(share);
    }
    allocation->n_shares = kept;
    return true;
}

static Rw__Resource *resource_in(Rw__Share *share, const char *name)
{
    RW_EACH_FIELD (Rw__Resource, resource, share, resources)
        if (g_str_equal(resource->name, name))
            return resource;
    Rw__Resource *resource = RW_NEW(resource);
    rw_set_string(&resource->name, name);
    RW_APPEND(share, resources, resource);
    return resource;
}

/* By the difference, since the share may hold the launcher's too. */
void rw_workers_recount(Rw__Share *share, const Rw__Share *before, const Rw__Request *request,
                        const RwNode *node)
{
    if (before == NULL) /* rw_workers_place has counted it */
        return;
    RW_EACH_FIELD (Rw__Resource, each, request->pods->worker, resources) {
        int64_t had = before->ranks > 0 ? rw_pods_request(each, request, node, before->ranks) : 0;
        int64_t has = share->ranks > 0 ? rw_pods_request(each, request, node, share->ranks) : 0;
        if (has != had && (!rw_workers_stay(request) || g_str_equal(each->name, "cpu")))
            resource_in(share, each->name)->amount += has - had;
    }
}
