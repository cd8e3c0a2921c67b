/* The command line and environment that start a task: mpirun, the shim, and then the program. */
#pragma once
#include "common/message.h"

typedef struct {
    GStrv argv, environment;
} RwInvocation;

/* Also writes the files that the shim reads. The command must have its launcher settled. */
bool rw_invocation_init(RwInvocation *invocation, const Rw__Task *task, GError **error);
void rw_invocation_clear(RwInvocation *invocation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwInvocation, rw_invocation_clear)

/* Writes to `path` the words that start one rank of the task, under an mpirun that runs already. */
bool rw_invocation_write_for_spawn(const Rw__Task *task, const char *path, GError **error);

/* The status of the first rank that failed, where the launcher's own cannot be trusted; else 0. */
int rw_invocation_first_failure(const Rw__Task *task);
