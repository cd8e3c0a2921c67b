/* What a topology says about the kind of machine. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

#define RW_EACH_CORE(core, topology)                                                               \
    for (hwloc_obj_t core = hwloc_get_obj_by_depth(topology, rw_topology_core_depth(topology), 0); \
         core != NULL; core = core->next_cousin)

Rw__Hardware *rw_hardware_describe(RwTopology *topology);

/* The cores, as hwloc objects, whose ordinary memory is this NUMA node. A further node beside the
 * same cores, such as HBM or CXL memory, has none. */
GPtrArray *rw_hardware_cores_at(RwTopology *topology, hwloc_obj_t numa);
