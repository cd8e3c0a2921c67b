/* The agent's hold on one task: its folder, its cgroup, and the link to its supervisor. */
#pragma once
#include "agent/enforce/executor.h"
#include "agent/launch/folder.h"

/* What all tasks share. */
typedef struct {
    RwExecutor executor;
    RwTopology *topology;
    RwUsage *usage;
    RwCgroupParents cgroups;
} RwTaskHost;

typedef struct RwTask RwTask;

/* Never fails: a task that cannot start has ended, with the reason. */
RwTask *rw_task_start(RwTaskHost *host, const Rw__Task *wanted);
/* Takes over from an earlier agent. NULL if the program never started, so that it still can. */
RwTask *rw_task_adopt(RwTaskHost *host, const char *name);
/* Leaves the task running. */
void rw_task_free(RwTask *task);

const Rw__TaskStatus *rw_task_status(const RwTask *task);
void rw_task_stop(RwTask *task);
/* The answer comes in the status. Offers may repeat. */
void rw_task_offer(RwTask *task, const Rw__Task__Offer *offer);
/* Makes its time limit later by this much in all. */
void rw_task_extend(RwTask *task, double seconds);
/* Repairs its cpuset, and charges its use. */
void rw_task_tick(RwTask *task);
