/* The cgroup that an agent makes for itself on one machine, to hold a cgroup for each task. */
#pragma once
#include "common/base.h"

/* Makes or finds the cgroup `name` and returns its path. It goes under `parent` if that is given,
 * else where this process's own limits still apply. The error says why there can be none. */
char *rw_subtree_open(const char *parent, const char *name, GError **error);

/* Under systemd with cgroup v2, the parent that the system-wide service is delegated; else NULL. */
char *rw_subtree_find_delegated(void);

/* This process's memory cgroup, where memory has a hierarchy of its own; else NULL. */
char *rw_subtree_find_v1_memory(void);
