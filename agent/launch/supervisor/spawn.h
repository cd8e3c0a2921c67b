/* Starts a task's first process: in its cgroup, on its cores, with its submitter's settings. */
#pragma once
#include "common/message.h"

/* Completes the task's command if its submitter did not. An input of -1 reads as empty. */
bool rw_spawn_task(Rw__Task *task, const int streams[3], pid_t *pid, GError **error);

/* The CPUs that the kernel lets a process use, in list syntax. */
char *rw_read_affinity(pid_t pid);
