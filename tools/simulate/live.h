/* Runs a workload on the live coordinator, as the simulated world runs it on a scheduler. */
#pragma once
#include "tools/cli/client.h"
#include "tools/simulate/world.h"

/* The workload's clock is the wall's, from now: see pace.h. Whether it ends well, fails or is
 * interrupted by a signal, no job is left and the workload's apps are forgotten. */
GArray *rw_live_run(const RwWorkload *workload, RwClient *client, RwProgressFunc progress,
                    void *data, GError **error);

/* How long a job that does nothing takes here, from submission to end. It runs a few. */
bool rw_live_measure_overhead(RwClient *client, double *seconds, GError **error);
