#include "coordinator/core/place.h"

#include "coordinator/core/fit.h"

/* The work on one node. */
typedef struct {
    const Rw__Request *request;
    const RwNode *node;
    RwCpuSet *offered; /* cores that may still be picked */
    Rw__Share *share;
    RwCpuSet *picked;
    uint32_t next_rank;
} Site;

/* Coarse, so that noise does not scatter a job over the node. */
static int load_class(const RwNode *node, int core)
{
    return (int)(node->loads[core].latest * 4);
}

static int quietest(const RwNode *node, const RwCpuSet *cores)
{
    int best = hwloc_bitmap_first(cores);
    RW_EACH_BIT (core, cores)
        if (load_class(node, core) < load_class(node, best))
            best = core;
    return best;
}

static void move_quietest(const RwNode *node, RwCpuSet *from, RwCpuSet *to, int count)
{
    for (; count > 0; count--) {
        int core = quietest(node, from);
        hwloc_bitmap_clr(from, core);
        hwloc_bitmap_set(to, core);
    }
}

/* Every quiet core, and busy ones only as far as they are needed. */
static RwCpuSet *offer_cores(const RwNode *node, const RwCpuSet *available, int needed)
{
    RwCpuSet *offered = rw_cpuset_new();
    g_autoptr(RwCpuSet) busy = rw_cpuset_new();
    RW_EACH_BIT (core, available)
        hwloc_bitmap_set(rw_node_core_is_busy(node, core) ? busy : offered, core);
    move_quietest(node, busy, offered, needed - hwloc_bitmap_weight(offered));
    return offered;
}

/* Binds `ranks` more ranks to the quietest cores that are offered `within` a set. */
static void bind_ranks(Site *site, const RwCpuSet *within, uint32_t ranks)
{
    const RwMachine *machine = site->node->machine;
    g_autoptr(RwCpuSet) candidates = rw_cpuset_new();
    g_autoptr(RwCpuSet) cores = rw_cpuset_new();
    hwloc_bitmap_and(candidates, site->offered, within);
    move_quietest(site->node, candidates, cores, (int)(ranks * site->request->cores_per_rank));
    hwloc_bitmap_andnot(site->offered, site->offered, cores);
    hwloc_bitmap_or(site->picked, site->picked, cores);

    for (int core = -1; ranks > 0; ranks--) {
        g_autoptr(RwCpuSet) own = rw_cpuset_new();
        for (uint32_t i = 0; i < site->request->cores_per_rank; i++) {
            core = hwloc_bitmap_next(cores, core);
            hwloc_bitmap_set(own, core);
        }
        Rw__Binding *binding = RW_NEW(binding);
        binding->rank = site->next_rank++;
        rw_set_string(&binding->node, site->node->name);
        rw_take_string(&binding->cpus, rw_machine_format_cpus(machine, own));
        rw_take_string(&binding->mems, rw_machine_format_mems(machine, own));
        RW_APPEND(site->share, bindings, binding);
    }
}

static uint32_t offered_in(const Site *site, uint32_t domain)
{
    g_autoptr(RwCpuSet) cores = rw_cpuset_new();
    hwloc_bitmap_and(cores, site->offered, site->node->machine->domains[domain].cores);
    return (uint32_t)hwloc_bitmap_weight(cores);
}

/* Tries to keep each rank within one domain and, if asked, its memory too. */
static bool bind_within_domains(Site *site, bool with_memory)
{
    const RwMachine *machine = site->node->machine;
    g_autofree uint32_t *rooms = g_new(uint32_t, machine->n_domains);
    g_autofree uint32_t *taken = g_new(uint32_t, machine->n_domains);
    for (uint32_t i = 0; i < machine->n_domains; i++) {
        RwRoom room = {offered_in(site, i),
                       with_memory ? rw_node_local_memory(site->node, i) : INT64_MAX};
        rooms[i] = rw_fit_ranks(site->request, site->node, room);
    }
    if (!rw_fit_fewest(rooms, machine->n_domains, site->share->ranks, taken))
        return false;
    for (uint32_t i = 0; i < machine->n_domains; i++)
        bind_ranks(site, machine->domains[i].cores, taken[i]);
    return true;
}

/* For ranks that are too wide for what is left of the domains. */
static void bind_across_domains(Site *site)
{
    const RwMachine *machine = site->node->machine;
    g_autofree uint32_t *rooms = g_new(uint32_t, machine->n_domains);
    g_autofree uint32_t *taken = g_new(uint32_t, machine->n_domains);
    g_autoptr(RwCpuSet) within = rw_cpuset_new();
    for (uint32_t i = 0; i < machine->n_domains; i++)
        rooms[i] = offered_in(site, i);
    rw_fit_fewest(rooms, machine->n_domains, site->share->cores, taken);
    for (uint32_t i = 0; i < machine->n_domains; i++)
        if (taken[i] > 0)
            hwloc_bitmap_or(within, within, machine->domains[i].cores);
    bind_ranks(site, within, site->share->ranks);
}

static Rw__Share *place_on_node(const Rw__Request *request, const RwNode *node,
                                const RwCpuSet *available, uint32_t first_rank, uint32_t ranks)
{
    RwRoom demand = rw_fit_demand(request, ranks);
    Rw__Share *share = RW_NEW(share);
    rw_set_string(&share->node, node->name);
    share->ranks = ranks;
    share->cores = (uint32_t)demand.cores;
    share->memory = (uint64_t)demand.memory;
    if (node->machine->pooled > 0)
        return share;

    g_autoptr(RwCpuSet) offered = offer_cores(node, available, (int)share->cores);
    g_autoptr(RwCpuSet) picked = rw_cpuset_new();
    Site site = {request, node, offered, share, picked, first_rank};
    share->confined = share->memory > 0 && bind_within_domains(&site, true);
    if (!share->confined && !bind_within_domains(&site, false))
        bind_across_domains(&site);
    rw_take_string(&share->cpus, rw_machine_format_cpus(node->machine, picked));
    rw_take_string(&share->mems, rw_machine_format_mems(node->machine, picked));
    return share;
}

Rw__Allocation *rw_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                         const uint32_t *rooms)
{
    const Rw__Request *request = rw_job_request(job);
    g_autofree uint32_t *allowed = g_new(uint32_t, cluster->nodes->len);
    g_autofree uint32_t *taken = g_new(uint32_t, cluster->nodes->len);
    RW_EACH (RwNode, node, cluster->nodes)
        allowed[node->index] =
            rooms != NULL ? rooms[node->index] : rw_fit_ranks(request, node, node->capacity);
    if (!rw_fit_fewest(allowed, cluster->nodes->len, ranks, taken))
        g_return_val_if_reached(NULL);

    Rw__Allocation *allocation = RW_NEW(allocation);
    allocation->number = job->record->attempt + 1;
    allocation->time_limit = rw_job_time_limit(job, ranks);
    RW_EACH (RwNode, node, cluster->nodes) {
        if (taken[node->index] == 0)
            continue;
        RW_APPEND(allocation, shares,
                  place_on_node(request, node, rooms != NULL ? node->idle : node->usable,
                                allocation->ranks, taken[node->index]));
        allocation->ranks += taken[node->index];
    }
    return allocation;
}
