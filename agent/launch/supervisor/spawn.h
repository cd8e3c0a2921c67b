/* Starts a task's first process: in its cgroup, on its cores, with its submitter's settings. */
#pragma once
#include "common/message.h"

/* The files through which a process joins the task's cpuset and memory cgroups, or -1. */
typedef struct {
    int members[2];
} RwCgroupDoors;

/* They stay open, as does what a resize writes to, for after this process has become the user's. */
bool rw_spawn_open_cgroups(const Rw__Task *task, RwCgroupDoors *doors, GError **error);

/* Completes the task's command if its submitter did not. An input of -1 reads as empty. */
bool rw_spawn_task(Rw__Task *task, const RwCgroupDoors *doors, const int streams[3], pid_t *pid,
                   GError **error);

/* The CPUs that the kernel lets a process use, in list syntax. */
char *rw_read_affinity(pid_t pid);
