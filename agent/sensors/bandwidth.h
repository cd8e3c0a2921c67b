/* Brings memory traffic that was counted by socket, cache or job to one form: by NUMA node, ours
 * and other people's. What a counter does not tell apart is divided by busy time. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

typedef struct RwBandwidth RwBandwidth;

/* For one sample, which must have its cores. Both are borrowed. */
RwBandwidth *rw_bandwidth_new(RwTopology *topology, const Rw__Sample *sample);
void rw_bandwidth_free(RwBandwidth *bandwidth);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwBandwidth, rw_bandwidth_free)

/* Everybody's traffic at the cores of `cpus`. Calls add up. */
void rw_bandwidth_add_total(RwBandwidth *bandwidth, const RwCpuSet *cpus, double gbs);
/* The part of it that one of our jobs is known to cause. */
void rw_bandwidth_add_own(RwBandwidth *bandwidth, const RwCpuSet *cpus, double gbs);
bool rw_bandwidth_has_totals(const RwBandwidth *bandwidth);

/* Leaves out the NUMA nodes that have a core without a total. */
void rw_bandwidth_report(const RwBandwidth *bandwidth, Rw__Readings *readings);
