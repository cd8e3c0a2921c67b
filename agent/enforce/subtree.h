/* The cgroup that an agent makes for itself on one machine, to hold a cgroup for each task. */
#pragma once
#include "common/base.h"

/* Makes or finds the cgroup `name` and returns its path. It goes under `parent` if that is given,
 * else where this process's own limits still apply. The error says why there can be none. */
char *rw_subtree_open(const char *parent, const char *name, GError **error);
