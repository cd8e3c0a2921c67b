/* The work of a calibration. It needs a process of its own, which can be killed at any time. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

/* Leaves an idle thread on each core, so that /proc goes on showing where the time was spent. Fails
 * with RW_ERROR_UNAVAILABLE if other work took the cores. */
Rw__Calibration *rw_benchmark_run(RwTopology *topology, GError **error);

/* Steady work of a known size, against which to check counters. It leaves such threads too. */
typedef struct RwLoad RwLoad;

/* Arithmetic on every core. */
RwLoad *rw_load_compute(RwTopology *topology);
/* The cores of one NUMA node, streaming through the memory of the same or another. */
RwLoad *rw_load_stream(RwTopology *topology, hwloc_obj_t numa, hwloc_obj_t memory, GError **error);
void rw_load_free(RwLoad *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwLoad, rw_load_free)

/* Returns its rate: for a stream, in GB/s. */
double rw_load_run(RwLoad *load, double seconds);
