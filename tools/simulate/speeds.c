#include "tools/simulate/speeds.h"

#include <math.h>

#include "coordinator/core/place/gauges.h"

static void add_cores(GArray *classes, double speed, uint32_t cores)
{
    guint at = 0;
    while (at < classes->len && g_array_index(classes, RwSpeedClass, at).speed > speed)
        at++;
    if (at == classes->len || g_array_index(classes, RwSpeedClass, at).speed < speed)
        g_array_insert_vals(classes, at, &(RwSpeedClass){speed}, 1);
    g_array_index(classes, RwSpeedClass, at).cores += cores;
}

GArray *rw_speed_classes(const RwCluster *cluster)
{
    GArray *classes = g_array_new(FALSE, FALSE, sizeof(RwSpeedClass));
    g_autoptr(RwCpuSet) cores = rw_cpuset_new();
    RW_EACH (RwNode, node, cluster->nodes) {
        if (node->machine->pooled > 0)
            add_cores(classes, 1, node->machine->pooled);
        for (uint32_t kind = 0; kind < node->machine->n_kinds; kind++) {
            hwloc_bitmap_and(cores, node->usable, node->machine->kinds[kind].cores);
            add_cores(classes, rw_gauge_speed(node, kind), (uint32_t)hwloc_bitmap_weight(cores));
        }
    }
    return classes;
}

static uint32_t slowest_kind(const RwMachine *machine, const Rw__Share *share)
{
    if (machine->n_kinds == 1)
        return 0;
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL);
    g_autoptr(RwCpuSet) cores = rw_machine_cores_of(machine, cpus);
    uint32_t kind = 0;
    while (!hwloc_bitmap_intersects(machine->kinds[kind].cores, cores))
        kind++;
    return kind;
}

double rw_speed_of_allocation(const RwCluster *cluster, const Rw__Allocation *allocation)
{
    if (rw_cluster_is_pool(cluster))
        return 1;
    double speed = INFINITY;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        const RwNode *node = rw_cluster_find(cluster, share->node);
        speed = fmin(speed, rw_gauge_speed(node, slowest_kind(node->machine, share)));
    }
    return speed;
}
