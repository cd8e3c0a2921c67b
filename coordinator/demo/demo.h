/* A simulated cluster under load, for `rankwise up --demo`. The scheduler is the real one; nodes,
 * jobs and measurements are made up, and nothing is executed. */
#pragma once
#include "coordinator/engine/runner.h"

/* Relative to the state directory. It holds all of the demo's state, for as long as the demo runs.
 */
#define RW_DEMO_FOLDER "demo"

/* An empty engine, apart from the real one. */
RwEngine *rw_demo_open_engine(GError **error);

/* Fills the engine's cluster, gives it a past, and from then on keeps about `waiting` jobs in the
 * queue. It refuses jobs from anyone else. */
RwRunner *rw_demo_runner_new(RwEngine *engine, unsigned nodes, unsigned waiting);
