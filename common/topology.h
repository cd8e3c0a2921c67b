/* hwloc topologies of real, recorded and synthetic machines. */
#pragma once
#include "common/cpuset.h"

typedef struct hwloc_topology RwTopology;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwTopology, hwloc_topology_destroy)

#define RW_EACH_NUMA_NODE(numa, topology)                                                          \
    for (hwloc_obj_t numa = hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0); numa != NULL;  \
         numa = numa->next_cousin)

/* This machine, cut down to the CPUs and memory that this process may use. */
RwTopology *rw_topology_discover(GError **error);
/* This machine, cut down to `cpus`, whatever this process may use. */
RwTopology *rw_topology_discover_on(const RwCpuSet *cpus, GError **error);
RwTopology *rw_topology_from_xml(const char *xml, GError **error);
/* Such as "package:2 numa:1 core:4 pu:2". Memory that the description leaves out is 0. */
RwTopology *rw_topology_from_synthetic(const char *description, GError **error);

/* With `cpus`, the topology is cut down to those, but keeps its memory and I/O devices. */
char *rw_topology_to_xml(RwTopology *topology, const RwCpuSet *cpus);

/* Cores, or hardware threads where the machine does not tell its cores. */
int rw_topology_core_depth(RwTopology *topology);
