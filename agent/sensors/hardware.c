#include "agent/sensors/hardware.h"

#include "common/json.h"

GPtrArray *rw_hardware_cores_at(RwTopology *topology, hwloc_obj_t numa)
{
    GPtrArray *cores = g_ptr_array_new();
    RW_EACH_CORE (core, topology)
        if (hwloc_bitmap_first(core->nodeset) == (int)numa->os_index)
            g_ptr_array_add(cores, core);
    return cores;
}

static void add_cache(Rw__Hardware *hardware, RwTopology *topology, hwloc_obj_type_t type)
{
    rw_auto Rw__Hardware__Cache *entry = RW_NEW(hardware__cache);
    for (hwloc_obj_t cache = NULL; (cache = hwloc_get_next_obj_by_type(topology, type, cache));) {
        entry->level = cache->attr->cache.depth;
        entry->bytes = MAX(entry->bytes, cache->attr->cache.size);
        entry->count++;
    }
    if (entry->count > 0)
        RW_APPEND(hardware, caches, g_steal_pointer(&entry));
}

static Rw__Hardware__CoreKind *add_kind(Rw__Hardware *hardware, RwTopology *topology,
                                        const RwCpuSet *cpus)
{
    Rw__Hardware__CoreKind *kind = RW_NEW(hardware__core_kind);
    rw_take_string(&kind->cpus, rw_cpuset_format(cpus));
    RW_EACH_CORE (core, topology)
        kind->cores += hwloc_bitmap_intersects(core->cpuset, cpus);
    RW_APPEND(hardware, core_kinds, kind);
    return kind;
}

static void add_kinds(Rw__Hardware *hardware, RwTopology *topology)
{
    g_autoptr(RwCpuSet) rest = hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(topology));
    g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
    struct hwloc_info_s *facts;
    unsigned n_facts;
    for (unsigned i = 0; hwloc_cpukinds_get_info(topology, i, cpus, NULL, &n_facts, &facts, 0) == 0;
         i++) {
        Rw__Hardware__CoreKind *kind = add_kind(hardware, topology, cpus);
        hwloc_bitmap_andnot(rest, rest, cpus);
        for (const struct hwloc_info_s *fact = facts; n_facts-- > 0; fact++) {
            if (g_str_equal(fact->name, "CoreType"))
                rw_set_string(&kind->name, fact->value);
            else if (g_str_equal(fact->name, "FrequencyMaxMHz"))
                kind->max_mhz = (uint32_t)g_ascii_strtoull(fact->value, NULL, 10);
        }
    }
    if (!hwloc_bitmap_iszero(rest))
        add_kind(hardware, topology, rest);
}

/* The amount of memory stands for the channels that are filled. It is rounded, since firmware keeps
 * a little more on one machine than on the next. */
static char *digest(const Rw__Hardware *hardware, RwTopology *topology)
{
    g_autoptr(json_t) json = rw_json_from_message(hardware);
    g_autofree char *facts = rw_json_format(json);
    g_autoptr(GString) text = g_string_new(facts);
    RW_EACH_NUMA_NODE (numa, topology) {
        g_autofree char *cpus = rw_cpuset_format(numa->cpuset);
        uint64_t memory = numa->attr->numanode.local_memory;
        g_string_append_printf(text, " %u:%s:%u", numa->os_index, cpus,
                               g_bit_storage(memory + memory / 4));
    }
    char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    sum[16] = '\0';
    return sum;
}

Rw__Hardware *rw_hardware_describe(RwTopology *topology)
{
    Rw__Hardware *hardware = RW_NEW(hardware);
    hwloc_obj_t package =
        hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0) ?: hwloc_get_root_obj(topology);
    rw_set_string(&hardware->model, hwloc_obj_get_info_by_name(package, "CPUModel") ?: "");
    RW_EACH_CORE (core, topology)
        hardware->threads_per_core =
            MAX(hardware->threads_per_core, (uint32_t)hwloc_bitmap_weight(core->cpuset));
    for (hwloc_obj_type_t type = HWLOC_OBJ_L1CACHE; type <= HWLOC_OBJ_L5CACHE; type++)
        add_cache(hardware, topology, type);
    add_kinds(hardware, topology);
    rw_take_string(&hardware->kind, digest(hardware, topology));
    return hardware;
}
