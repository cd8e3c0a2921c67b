/* Between a log and what a live coordinator sees of it when it is replayed. */
#pragma once
#include "tools/simulate/schedule.h"

/* A copy whose clock starts at 0 and runs `speed` times as fast. Its jobs have one owner, as
 * those of one caller do, and its apps and batches have names that no real job has. */
RwWorkload *rw_pace_workload(const RwWorkload *workload, double speed);

/* Makes each job take so much longer, at any size. */
void rw_pace_add_overhead(RwWorkload *paced, double seconds);

/* Puts a schedule of that copy back into the clock of the workload. */
void rw_pace_restore(GArray *schedule, const RwWorkload *workload, double speed);
