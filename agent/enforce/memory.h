/* The memory limit of one cgroup, in v1 or v2. */
#pragma once
#include "common/base.h"

/* Holds memory and swap together to `bytes`, beyond which the kernel kills. The limit can be set
 * again after this process has given up its rights. */
bool rw_memory_set_limit(const char *cgroup, uint64_t bytes, GError **error);

/* Whether the kernel has killed a member for want of memory. */
bool rw_memory_has_killed(const char *cgroup);
/* With the page cache; 0 if the kernel does not say. */
uint64_t rw_memory_peak(const char *cgroup);
