/* Starts a container with crun. */
#pragma once
#include "agent/launch/image/view.h"

char *rw_runtime_find(const Rw__Command *command, GError **error);

/* From the stage of a view: becomes crun, which ends as the program does. Returns on failure. */
void rw_runtime_exec(const RwView *view, const Rw__Command *command, GStrv argv, GStrv environment,
                     GError **error);
