/* Prepares for the launchers that a job with no launcher of ours may start: mpirun, mpiexec and
 * srun. Variables do it, since a script may load a module or name its mpirun by path. */
#pragma once
#include "common/message.h"

/* `map` is the absolute path of the map of the task's ranks. */
bool rw_steps_prepare(const Rw__Task *task, const char *map, GStrv *environment, GError **error);

/* Takes out what a job inherits if such a job submits it. */
void rw_steps_forget(GStrv *environment);
