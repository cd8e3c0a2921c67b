/* How fast the cores of a simulated cluster are. A job goes at the speed of its slowest core, and
 * its true time is that at speed 1. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

typedef struct {
    double speed;
    uint32_t cores;
} RwSpeedClass;

/* A GArray of RwSpeedClass, fastest first. */
GArray *rw_speed_classes(const RwCluster *cluster);

double rw_speed_of_allocation(const RwCluster *cluster, const Rw__Allocation *allocation);
