/* The work of a calibration. It needs a process of its own, which can be killed at any time. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

/* Leaves an idle thread on each core, so that /proc goes on showing where the time was spent. Fails
 * with RW_ERROR_UNAVAILABLE if other work took the cores. */
Rw__Calibration *rw_benchmark_run(RwTopology *topology, GError **error);
