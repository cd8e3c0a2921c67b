#include "coordinator/core/cluster/anatomy.h"

/* For an efficiency core whose frequency the topology does not give. */
static const double LESSER_CORE_SPEED = 0.7;
/* As firmware usually states them, for a topology that has no distances. */
static const double SAME_PACKAGE = 1.2, OTHER_PACKAGE = 2;

enum {
    PCI_ETHERNET = 0x200,
    PCI_INFINIBAND = 0x207,
    PCI_FABRIC = 0x208,
    PCI_VGA = 0x300,
    PCI_DISPLAY_CLASS = 0x3,
    VENDOR_AMD = 0x1002,
    VENDOR_NVIDIA = 0x10de,
};

/* A core's last-level cache, or else its package, or else the machine. */
static hwloc_obj_t outermost_cache(hwloc_obj_t core)
{
    hwloc_obj_t cache = NULL, above = core;
    for (; above->parent != NULL && above->type != HWLOC_OBJ_PACKAGE; above = above->parent)
        if (hwloc_obj_type_is_dcache(above->type))
            cache = above;
    return cache ?: above;
}

static void read_caches(RwMachine *machine)
{
    hwloc_obj_t last = NULL;
    for (uint32_t i = 0; i < machine->n_cores; i++) {
        RwCoreInfo *core = &machine->cores[i];
        hwloc_obj_t cache = outermost_cache(core->object);
        hwloc_obj_t package =
            hwloc_get_ancestor_obj_by_type(machine->topology, HWLOC_OBJ_PACKAGE, core->object);
        if (cache != last && hwloc_obj_type_is_dcache(cache->type))
            machine->cache_bytes += cache->attr->cache.size;
        machine->n_caches += cache != last || core->domain != core[-1].domain;
        core->cache = machine->n_caches - 1;
        core->package = package != NULL ? package->logical_index : 0;
        last = cache;
    }
}

/* 0 if the topology does not tell. */
static double top_frequency(RwTopology *topology, int kind)
{
    unsigned count = 0;
    struct hwloc_info_s *infos;
    hwloc_cpukinds_get_info(topology, kind, NULL, NULL, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++)
        if (g_str_equal(infos[i].name, "FrequencyMaxMHz"))
            return g_ascii_strtod(infos[i].value, NULL);
    return 0;
}

static double speed_of_kind(RwTopology *topology, int kind, int fastest)
{
    if (kind == fastest)
        return 1;
    double own = top_frequency(topology, kind), top = top_frequency(topology, fastest);
    return own > 0 && top > 0 ? own / top : LESSER_CORE_SPEED;
}

/* hwloc lists the kinds slowest first. Where there are too many, the fastest count as one. */
static void read_kinds(RwMachine *machine)
{
    int count = MAX(hwloc_cpukinds_get_nr(machine->topology, 0), 1);
    machine->n_kinds = MIN(count, RW_MAX_KINDS);
    int fastest = (int)machine->n_kinds - 1;
    for (int kind = 0; kind <= fastest; kind++)
        machine->kinds[kind] =
            (RwCoreKind){rw_cpuset_new(), speed_of_kind(machine->topology, kind, fastest)};
    for (uint32_t i = 0; i < machine->n_cores; i++) {
        RwCoreInfo *core = &machine->cores[i];
        int kind = hwloc_cpukinds_get_by_cpuset(machine->topology, core->object->cpuset, 0);
        core->kind = kind >= 0 ? MIN(kind, fastest) : fastest;
        hwloc_bitmap_set(machine->kinds[core->kind].cores, i);
    }
}

/* The first type of page is the ordinary one. */
static void read_huge_pages(RwMachine *machine)
{
    RW_EACH_NUMA_NODE (numa, machine->topology) {
        const struct hwloc_numanode_attr_s *memory = &numa->attr->numanode;
        uint64_t bytes = 0;
        for (unsigned i = 1; i < memory->page_types_len; i++)
            bytes += memory->page_types[i].size * memory->page_types[i].count;
        machine->huge_pages += bytes;
        for (uint32_t i = 0; i < machine->n_domains; i++)
            if (hwloc_bitmap_isset(machine->domains[i].mems, numa->os_index))
                machine->domains[i].huge_pages += bytes;
    }
}

/* A server's own VGA chip is no GPU. */
static bool is_gpu(const struct hwloc_pcidev_attr_s *pci)
{
    if (pci->class_id == PCI_VGA)
        return pci->vendor_id == VENDOR_NVIDIA || pci->vendor_id == VENDOR_AMD;
    return pci->class_id >> 8 == PCI_DISPLAY_CLASS;
}

/* 2 for a fabric, 1 for Ethernet, 0 for what is no network card. */
static int card_class(hwloc_obj_t device)
{
    unsigned class = device->attr->pcidev.class_id;
    for (hwloc_obj_t child = device->io_first_child; child != NULL; child = child->next_sibling)
        if (child->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS ||
            g_strcmp0(child->subtype, "Slingshot") == 0)
            return 2;
    return class == PCI_INFINIBAND || class == PCI_FABRIC ? 2 : class == PCI_ETHERNET;
}

static const RwCoreInfo *first_core(const RwMachine *machine, uint32_t domain)
{
    return &machine->cores[hwloc_bitmap_first(machine->domains[domain].cores)];
}

static void read_devices(RwMachine *machine)
{
    RwTopology *topology = machine->topology;
    int best_class = 1;
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device)) != NULL;)
        best_class = MAX(best_class, card_class(device));
    for (hwloc_obj_t device = NULL; (device = hwloc_get_next_pcidev(topology, device)) != NULL;) {
        const RwCpuSet *nearby = hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
        for (uint32_t i = 0; i < machine->n_domains; i++) {
            if (!hwloc_bitmap_intersects(first_core(machine, i)->object->cpuset, nearby))
                continue;
            machine->domains[i].gpus += is_gpu(&device->attr->pcidev);
            machine->domains[i].cards += card_class(device) == best_class;
        }
    }
}

static double distance_between(const RwMachine *machine, struct hwloc_distances_s *stated,
                               uint32_t a, uint32_t b)
{
    hwloc_obj_t from = hwloc_get_numanode_obj_by_os_index(
        machine->topology, hwloc_bitmap_first(machine->domains[a].mems));
    hwloc_obj_t to = hwloc_get_numanode_obj_by_os_index(
        machine->topology, hwloc_bitmap_first(machine->domains[b].mems));
    hwloc_uint64_t local, remote, back;
    if (stated != NULL && hwloc_distances_obj_pair_values(stated, from, from, &local, &back) == 0 &&
        hwloc_distances_obj_pair_values(stated, from, to, &remote, &back) == 0 && local > 0)
        return MAX((double)remote / (double)local, 1);
    if (a == b)
        return 1;
    return first_core(machine, a)->package == first_core(machine, b)->package ? SAME_PACKAGE
                                                                              : OTHER_PACKAGE;
}

static void read_distances(RwMachine *machine)
{
    struct hwloc_distances_s *stated = NULL;
    hwloc_distances_get_by_type(machine->topology, HWLOC_OBJ_NUMANODE, &(unsigned){1}, &stated,
                                HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    uint32_t count = machine->n_domains;
    machine->distances = g_new(double, (size_t)count *count);
    for (uint32_t a = 0; a < count; a++)
        for (uint32_t b = 0; b < count; b++)
            machine->distances[a * count + b] = distance_between(machine, stated, a, b);
    if (stated != NULL)
        hwloc_distances_release(machine->topology, stated);
}

void rw_anatomy_read(RwMachine *machine)
{
    read_caches(machine);
    read_kinds(machine);
    read_huge_pages(machine);
    read_devices(machine);
    read_distances(machine);
}
