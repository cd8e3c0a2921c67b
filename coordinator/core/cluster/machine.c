#include "coordinator/core/cluster/machine.h"

#include "coordinator/core/cluster/anatomy.h"

static uint64_t memory_of(RwTopology *topology, const RwCpuSet *mems)
{
    uint64_t total = 0;
    RW_EACH_NUMA_NODE (numa, topology)
        if (hwloc_bitmap_isset(mems, numa->os_index))
            total += numa->attr->numanode.local_memory;
    return total;
}

static RwCpuSet *nodes_with_memory(RwTopology *topology)
{
    RwCpuSet *mems = rw_cpuset_new();
    RW_EACH_NUMA_NODE (numa, topology)
        if (numa->attr->numanode.local_memory > 0)
            hwloc_bitmap_set(mems, numa->os_index);
    if (hwloc_bitmap_iszero(mems))
        hwloc_bitmap_copy(mems, hwloc_topology_get_topology_nodeset(topology));
    return mems;
}

/* Of several local nodes, the kernel numbers ordinary memory before HBM, CXL and GPU memory. */
static RwCpuSet *nearest_memory(hwloc_obj_t core, const RwCpuSet *usable)
{
    RwCpuSet *mems = rw_cpuset_new();
    hwloc_bitmap_and(mems, core->nodeset, usable);
    hwloc_bitmap_singlify(mems);
    for (hwloc_obj_t above = core; above != NULL && hwloc_bitmap_iszero(mems);
         above = above->parent)
        hwloc_bitmap_and(mems, above->nodeset, usable);
    return mems;
}

static uint32_t domain_for(RwMachine *machine, const RwCpuSet *mems)
{
    for (uint32_t i = 0; i < machine->n_domains; i++)
        if (hwloc_bitmap_isequal(machine->domains[i].mems, mems))
            return i;
    machine->domains = g_renew(RwDomain, machine->domains, machine->n_domains + 1);
    machine->domains[machine->n_domains] = (RwDomain){
        .cores = rw_cpuset_new(),
        .mems = hwloc_bitmap_dup(mems),
        .memory = memory_of(machine->topology, mems) ?: RW_PLENTY,
    };
    return machine->n_domains++;
}

RwMachine *rw_machine_new(RwTopology *topology)
{
    int depth = rw_topology_core_depth(topology);
    g_autoptr(RwCpuSet) usable = nodes_with_memory(topology);
    RwMachine *machine = g_rc_box_new0(RwMachine);
    machine->topology = topology;
    machine->memory = memory_of(topology, usable) ?: RW_PLENTY;
    machine->n_cores = hwloc_get_nbobjs_by_depth(topology, depth);
    machine->cores = g_new(RwCoreInfo, machine->n_cores);

    for (uint32_t i = 0; i < machine->n_cores; i++) {
        hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, i);
        g_autoptr(RwCpuSet) mems = nearest_memory(core, usable);
        uint32_t domain = domain_for(machine, mems);
        machine->cores[i] = (RwCoreInfo){core, domain};
        hwloc_bitmap_set(machine->domains[domain].cores, i);
        machine->domains[domain].n_cores++;
    }
    rw_anatomy_read(machine);
    return machine;
}

RwMachine *rw_machine_new_pool(uint32_t cores)
{
    RwMachine *machine = g_rc_box_new0(RwMachine);
    machine->memory = RW_PLENTY;
    machine->pooled = cores;
    return machine;
}

RwMachine *rw_machine_ref(RwMachine *machine)
{
    return g_rc_box_acquire(machine);
}

static void machine_clear(gpointer data)
{
    RwMachine *machine = data;
    for (uint32_t i = 0; i < machine->n_domains; i++) {
        hwloc_bitmap_free(machine->domains[i].cores);
        hwloc_bitmap_free(machine->domains[i].mems);
    }
    for (uint32_t i = 0; i < machine->n_kinds; i++)
        hwloc_bitmap_free(machine->kinds[i].cores);
    g_free(machine->distances);
    g_free(machine->domains);
    g_free(machine->cores);
    g_clear_pointer(&machine->topology, hwloc_topology_destroy);
}

void rw_machine_unref(RwMachine *machine)
{
    g_rc_box_release_full(machine, machine_clear);
}

RwCpuSet *rw_machine_cores_of(const RwMachine *machine, const RwCpuSet *cpus)
{
    RwCpuSet *cores = rw_cpuset_new();
    for (uint32_t i = 0; i < machine->n_cores; i++)
        if (hwloc_bitmap_intersects(machine->cores[i].object->cpuset, cpus))
            hwloc_bitmap_set(cores, i);
    return cores;
}

char *rw_machine_format_cpus(const RwMachine *machine, const RwCpuSet *cores)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
    RW_EACH_BIT (core, cores)
        hwloc_bitmap_or(cpus, cpus, machine->cores[core].object->cpuset);
    return rw_cpuset_format(cpus);
}

char *rw_machine_format_mems(const RwMachine *machine, const RwCpuSet *cores)
{
    g_autoptr(RwCpuSet) mems = rw_cpuset_new();
    RW_EACH_BIT (core, cores)
        hwloc_bitmap_or(mems, mems, machine->domains[machine->cores[core].domain].mems);
    return rw_cpuset_format(mems);
}
