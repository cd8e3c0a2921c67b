#include "agent/enforce/memory.h"

#include "agent/enforce/cgroup.h"
#include "common/units.h"

/* The files for swap are missing where the kernel does not account for it. */
static bool set_v2(const char *cgroup, const char *bytes, GError **error)
{
    rw_cgroup_keep_open(cgroup, "memory.max");
    rw_cgroup_set(cgroup, "memory.swap.max", "0", NULL);
    rw_cgroup_set(cgroup, "memory.oom.group", "1", NULL);
    return rw_cgroup_set(cgroup, "memory.max", bytes, error);
}

/* The limit with swap can never be below the one without, so which goes first depends on whether
 * they rise or fall. */
static bool set_v1(const char *cgroup, const char *bytes, GError **error)
{
    static const char plain[] = "memory.limit_in_bytes", both[] = "memory.memsw.limit_in_bytes";
    rw_cgroup_keep_open(cgroup, plain);
    rw_cgroup_keep_open(cgroup, both);
    rw_cgroup_set(cgroup, plain, bytes, NULL);
    if (!rw_cgroup_set(cgroup, both, bytes, NULL))
        rw_cgroup_set(cgroup, "memory.swappiness", "0", NULL);
    return rw_cgroup_set(cgroup, plain, bytes, error);
}

bool rw_memory_set_limit(const char *cgroup, uint64_t bytes, GError **error)
{
    RwText text = rw_text("%" G_GUINT64_FORMAT, bytes);
    return (rw_cgroup_is_v2(cgroup) ? set_v2 : set_v1)(cgroup, text.text, error);
}

static char *get(const char *cgroup, const char *in_v1, const char *in_v2)
{
    return rw_cgroup_get(cgroup, rw_cgroup_is_v2(cgroup) ? in_v2 : in_v1, NULL) ?: g_strdup("");
}

bool rw_memory_has_killed(const char *cgroup)
{
    static const char key[] = "\noom_kill ";
    g_autofree char *counts = get(cgroup, "memory.oom_control", "memory.events");
    const char *line = strstr(counts, key);
    return line != NULL && line[strlen(key)] != '0';
}

uint64_t rw_memory_peak(const char *cgroup)
{
    g_autofree char *peak = get(cgroup, "memory.max_usage_in_bytes", "memory.peak");
    return g_ascii_strtoull(peak, NULL, 10);
}
