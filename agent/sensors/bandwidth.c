#include "agent/sensors/bandwidth.h"

#include "agent/sensors/hardware.h"

/* So that idle cores share the traffic of devices, which is never ours. */
static const double IDLE_WEIGHT = 0.001;

typedef struct {
    double gbs;
    bool known;
} Amount;

struct RwBandwidth {
    RwTopology *topology;
    const Rw__Sample *sample;
    Amount *total, *own; /* by core */
    bool has_totals;
};

RwBandwidth *rw_bandwidth_new(RwTopology *topology, const Rw__Sample *sample)
{
    RwBandwidth *bandwidth = g_new(RwBandwidth, 1);
    *bandwidth = (RwBandwidth){topology, sample, g_new0(Amount, sample->n_cores),
                               g_new0(Amount, sample->n_cores)};
    return bandwidth;
}

void rw_bandwidth_free(RwBandwidth *bandwidth)
{
    g_free(bandwidth->total);
    g_free(bandwidth->own);
    g_free(bandwidth);
}

static double weight_of(const RwBandwidth *bandwidth, hwloc_obj_t core)
{
    const Rw__Sample__Core *load = bandwidth->sample->cores[core->logical_index];
    return load->own + load->others + IDLE_WEIGHT;
}

/* The traffic of a core without memory of its own lands on its neighbours'. */
static bool takes_part(hwloc_obj_t core, const RwCpuSet *cpus)
{
    return hwloc_bitmap_intersects(core->cpuset, cpus) && !hwloc_bitmap_iszero(core->nodeset);
}

static void spread(const RwBandwidth *bandwidth, Amount *amounts, const RwCpuSet *cpus, double gbs)
{
    double weight = 0;
    RW_EACH_CORE (core, bandwidth->topology)
        weight += takes_part(core, cpus) ? weight_of(bandwidth, core) : 0;
    RW_EACH_CORE (core, bandwidth->topology) {
        if (takes_part(core, cpus)) {
            amounts[core->logical_index].gbs += gbs * weight_of(bandwidth, core) / weight;
            amounts[core->logical_index].known = true;
        }
    }
}

void rw_bandwidth_add_total(RwBandwidth *bandwidth, const RwCpuSet *cpus, double gbs)
{
    spread(bandwidth, bandwidth->total, cpus, gbs);
    bandwidth->has_totals = true;
}

void rw_bandwidth_add_own(RwBandwidth *bandwidth, const RwCpuSet *cpus, double gbs)
{
    spread(bandwidth, bandwidth->own, cpus, gbs);
}

bool rw_bandwidth_has_totals(const RwBandwidth *bandwidth)
{
    return bandwidth->has_totals;
}

static double own_gbs_of(const RwBandwidth *bandwidth, hwloc_obj_t core)
{
    unsigned index = core->logical_index;
    if (bandwidth->own[index].known)
        return bandwidth->own[index].gbs;
    return bandwidth->total[index].gbs * bandwidth->sample->cores[index]->own /
           weight_of(bandwidth, core);
}

static void report_node(const RwBandwidth *bandwidth, hwloc_obj_t numa, Rw__Readings *readings)
{
    double total = 0, own = 0;
    g_autoptr(GPtrArray) cores = rw_hardware_cores_at(bandwidth->topology, numa);
    RW_EACH (struct hwloc_obj, core, cores) {
        if (!bandwidth->total[core->logical_index].known)
            return;
        total += bandwidth->total[core->logical_index].gbs;
        own += own_gbs_of(bandwidth, core);
    }
    if (cores->len == 0)
        return;
    Rw__Readings__Bandwidth *entry = RW_NEW(readings__bandwidth);
    entry->numa_node = numa->os_index;
    entry->own_gbs = (float)own;
    entry->others_gbs = (float)MAX(total - own, 0);
    RW_APPEND(readings, bandwidth, entry);
}

void rw_bandwidth_report(const RwBandwidth *bandwidth, Rw__Readings *readings)
{
    if (bandwidth->has_totals)
        RW_EACH_NUMA_NODE (numa, bandwidth->topology)
            report_node(bandwidth, numa, readings);
}
