/* The cpuset of one cgroup, in v1 or v2. A cgroup is named by the path of its folder. */
#pragma once
#include "common/message.h"

typedef struct {
    char *cpus, *mems;
} RwCpusetText;

void rw_cpuset_text_clear(RwCpusetText *text);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwCpusetText, rw_cpuset_text_clear)

bool rw_cgroup_is_v2(const char *cgroup);

/* The value of one of its files, without the newline. */
char *rw_cgroup_get(const char *cgroup, const char *file, GError **error);
bool rw_cgroup_set(const char *cgroup, const char *file, const char *value, GError **error);

/* Opens the file now for each later rw_cgroup_set, in a process that will lose the right to. */
void rw_cgroup_keep_open(const char *cgroup, const char *file);

/* What the kernel really applies, which may not be what was written. */
bool rw_cgroup_read_cpuset(const char *cgroup, RwCpusetText *effective, GError **error);

/* Writes only what differs, since a write resets the affinity of every thread on older kernels.
 * Then reads back into `effective`, which may be NULL, and fails unless that is what was asked. */
bool rw_cgroup_converge(const char *cgroup, const char *cpus, const char *mems,
                        RwCpusetText *effective, GError **error);

/* Sends SIGKILL to each member, and returns how many there were. */
unsigned rw_cgroup_kill(const char *cgroup);
