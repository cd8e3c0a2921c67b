#include "coordinator/core/place/gauges.h"

/* Typical of servers with all cores at work. */
static const double ASSUMED_GBS_PER_CORE = 4;

static const Rw__Calibration *calibration_of(const RwNode *node)
{
    static const Rw__Calibration none = RW__CALIBRATION__INIT;
    return node->survey != NULL && node->survey->calibration != NULL ? node->survey->calibration
                                                                     : &none;
}

double rw_gauge_bandwidth(const RwNode *node, uint32_t domain)
{
    const RwDomain *shape = &node->machine->domains[domain];
    double gbs = 0;
    RW_EACH_FIELD (Rw__Calibration__Curve, curve, calibration_of(node), curves)
        if (hwloc_bitmap_isset(shape->mems, curve->numa_node))
            RW_EACH_FIELD (Rw__Calibration__Point, point, curve, points)
                gbs = MAX(gbs, point->gbs);
    return gbs > 0 ? gbs : ASSUMED_GBS_PER_CORE * shape->n_cores;
}

RwBandwidthUse rw_gauge_bandwidth_used(const RwNode *node, uint32_t domain)
{
    RwBandwidthUse use = {0};
    if (node->sample == NULL || node->sample->readings == NULL)
        return use;
    RW_EACH_FIELD (Rw__Readings__Bandwidth, reading, node->sample->readings, bandwidth) {
        if (hwloc_bitmap_isset(node->machine->domains[domain].mems, reading->numa_node)) {
            use.own += reading->own_gbs > 0 ? reading->own_gbs : 0;
            use.others += reading->others_gbs > 0 ? reading->others_gbs : 0;
        }
    }
    return use;
}

double rw_gauge_speed(const RwNode *node, uint32_t kind)
{
    const Rw__Calibration *calibration = calibration_of(node);
    if (calibration->n_speeds == 0)
        return 0;
    double speed = calibration->n_speeds == node->machine->n_kinds
                       ? calibration->speeds[kind]->gflops
                       : calibration->speeds[calibration->n_speeds - 1]->gflops *
                             node->machine->kinds[kind].speed;
    return speed > 0 ? speed : 0;
}
