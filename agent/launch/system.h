/* What the agent does differently as part of the system-wide service. */
#pragma once
#include "common/base.h"

/* Fills in the node's name and the parent of the jobs' cgroups, where they are NULL. Expects to be
 * in the state directory. */
bool rw_system_prepare(char **node, char **cgroup, GError **error);
