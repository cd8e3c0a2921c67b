/* The executor for one machine: it runs each task's command under a supervisor. No other executor
 * executes anything. */
#pragma once
#include "agent/enforce/executor.h"
#include "common/topology.h"

/* Expects to be in the state directory, and adopts the tasks that it finds there. Cgroups go under
 * `cgroup_parent`, or where they can if that is NULL. */
RwExecutor *rw_local_executor_new(RwTopology *topology, RwUsage *usage, const char *cgroup_parent);
