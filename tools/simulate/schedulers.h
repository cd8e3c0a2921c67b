/* The schedulers that a simulation compares. */
#pragma once
#include "coordinator/core/core.h"
#include "tools/simulate/world.h"

/* The coordinator's own core. Borrows it; it must have its nodes, and no jobs yet. */
RwScheduler *rw_scheduler_new_core(RwCore *core);

/* First come, first served, each job at the size that it asked for. With backfill it is EASY: a
 * job may pass the first that waits, if by their time limits it does not delay that one. */
RwScheduler *rw_scheduler_new_baseline(const RwCluster *cluster, bool with_backfill);
