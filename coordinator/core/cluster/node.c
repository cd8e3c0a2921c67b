#include "coordinator/core/cluster/node.h"

#include "coordinator/core/place/company.h"
#include "coordinator/core/power/meter.h"

/* A rank that shares its core with this much load holds back the whole job. */
static const float BUSY_LOAD = 0.5F;
/* A shell or a compiler passing through must not shrink a job for its whole life. */
static const float CROWDED_SECONDS = 2.5F;

RwNode *rw_node_new(const char *name)
{
    RwNode *node = g_new0(RwNode, 1);
    node->name = g_strdup(name);
    node->jobs = g_ptr_array_new();
    node->shares = g_ptr_array_new();
    node->usable = rw_cpuset_new();
    node->idle = rw_cpuset_new();
    return node;
}

static void forget_machine(RwNode *node)
{
    g_clear_pointer(&node->machine, rw_machine_unref);
    g_clear_pointer(&node->promised, g_free);
    g_clear_pointer(&node->loads, g_free);
    rw_message_clear(&node->sample);
}

void rw_node_free(RwNode *node)
{
    forget_machine(node);
    rw_message_free(node->enforcement);
    rw_message_free(node->survey);
    hwloc_bitmap_free(node->usable);
    hwloc_bitmap_free(node->idle);
    g_ptr_array_unref(node->jobs);
    g_ptr_array_unref(node->shares);
    g_free(node->name);
    g_free(node);
}

static void recount(RwNode *node)
{
    node->free.cores = hwloc_bitmap_weight(node->idle);
    node->crowded = 0;
    RW_EACH_BIT (core, node->idle)
        node->crowded += node->loads[core].streak_seconds >= CROWDED_SECONDS;
}

void rw_node_reset(RwNode *node, RwMachine *machine, const RwCpuSet *reserved)
{
    rw_machine_ref(machine);
    forget_machine(node);
    node->machine = machine;
    node->promised = g_new0(int64_t, machine->n_domains);
    node->loads = g_new0(RwLoad, machine->n_cores);
    g_ptr_array_set_size(node->jobs, 0);
    g_ptr_array_set_size(node->shares, 0);

    if (machine->pooled > 0) {
        node->free = node->capacity = (RwRoom){machine->pooled, (int64_t)machine->memory};
        return;
    }
    node->threads_per_core = 1;
    for (uint32_t core = 0; core < machine->n_cores; core++)
        node->threads_per_core =
            MAX(node->threads_per_core,
                (uint32_t)hwloc_bitmap_weight(machine->cores[core].object->cpuset));

    hwloc_bitmap_zero(node->usable);
    hwloc_bitmap_set_range(node->usable, 0, (int)machine->n_cores - 1);
    if (reserved != NULL) {
        g_autoptr(RwCpuSet) taken = rw_machine_cores_of(machine, reserved);
        hwloc_bitmap_andnot(node->usable, node->usable, taken);
    }
    hwloc_bitmap_copy(node->idle, node->usable);
    node->capacity = (RwRoom){hwloc_bitmap_weight(node->usable), (int64_t)machine->memory,
                              .huge_pages = (int64_t)machine->huge_pages};
    node->free = node->capacity;
    recount(node);
}

/* Goes by the share's CPUs, since a node may have changed shape since the share was given. */
static void account(RwNode *node, const Rw__Share *share, bool held)
{
    rw_room_add(&node->free, rw_room_of(node, share), held ? -1 : 1);
    if (node->machine->pooled > 0)
        return;
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL) ?: rw_cpuset_new();
    g_autoptr(RwCpuSet) cores = rw_machine_cores_of(node->machine, cpus);
    int64_t memory = held ? (int64_t)share->memory : -(int64_t)share->memory;

    hwloc_bitmap_and(cores, cores, node->usable);
    (held ? hwloc_bitmap_andnot : hwloc_bitmap_or)(node->idle, node->idle, cores);
    RW_EACH_BIT (core, cores)
        node->promised[node->machine->cores[core].domain] += memory / MAX(share->cores, 1);
    recount(node);
}

void rw_node_claim(RwNode *node, RwJob *job, const Rw__Share *share)
{
    RW_EACH_FIELD (Rw__Resource, resource, share, resources)
        if (rw_node_find_offer(node, resource->name) < 0)
            rw_node_offer(node, resource->name, 0);
    g_ptr_array_add(node->jobs, job);
    g_ptr_array_add(node->shares, (gpointer)share);
    account(node, share, true);
}

void rw_node_release(RwNode *node, RwJob *job)
{
    guint index;
    if (!g_ptr_array_find(node->jobs, job, &index))
        return;
    g_ptr_array_remove_index(node->jobs, index);
    account(node, g_ptr_array_remove_index(node->shares, index), false);
}

const Rw__Share *rw_node_share_of(const RwNode *node, const RwJob *job)
{
    guint index;
    return g_ptr_array_find(node->jobs, job, &index) ? node->shares->pdata[index] : NULL;
}

bool rw_node_offer(RwNode *node, const char *name, int64_t amount)
{
    for (RwOffer *offer = node->offers; offer < node->offers + RW_MAX_NAMED; offer++) {
        offer->name = offer->name ?: g_intern_string(name);
        if (g_str_equal(offer->name, name)) {
            offer->amount = amount;
            return true;
        }
    }
    return false;
}

int rw_node_find_offer(const RwNode *node, const char *name)
{
    for (int i = 0; i < RW_MAX_NAMED && node->offers[i].name != NULL; i++)
        if (g_str_equal(node->offers[i].name, name))
            return i;
    return -1;
}

void rw_node_observe(RwNode *node, const Rw__Sample *sample)
{
    if (sample->n_cores != node->machine->n_cores)
        return;
    float elapsed = node->sample != NULL ? (float)MAX(sample->time - node->sample->time, 0) : 0;
    for (int core = 0; core < (int)sample->n_cores; core++) {
        RwLoad *load = &node->loads[core];
        load->latest = sample->cores[core]->others;
        load->streak_seconds =
            rw_node_core_is_busy(node, core) ? load->streak_seconds + elapsed : 0;
    }
    RW_REPLACE(node->sample, rw_message_copy(sample));
    rw_company_observe(node);
    rw_meter_observe(node, elapsed);
    recount(node);
}

bool rw_node_core_is_busy(const RwNode *node, int core)
{
    return node->loads[core].latest >= BUSY_LOAD;
}

int64_t rw_node_local_memory(const RwNode *node, uint32_t domain)
{
    const RwDomain *shape = &node->machine->domains[domain];
    int64_t others = 0, own = 0;
    for (size_t i = 0; node->sample != NULL && i < node->sample->n_memory; i++) {
        const Rw__Sample__Memory *memory = node->sample->memory[i];
        if (hwloc_bitmap_isset(shape->mems, memory->numa_node)) {
            others += (int64_t)memory->others;
            own += (int64_t)memory->own;
        }
    }
    return MAX((int64_t)shape->memory - others - MAX(own, node->promised[domain]), 0);
}
