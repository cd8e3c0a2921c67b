#include "agent/enforce/cgroup.h"

#include <fcntl.h>
#include <signal.h>

#include "common/error.h"
#include "common/file.h"

/* Path -> descriptor. Rights are the process's, so this is too. */
static GHashTable *kept_open;

void rw_cpuset_text_clear(RwCpusetText *text)
{
    g_clear_pointer(&text->cpus, g_free);
    g_clear_pointer(&text->mems, g_free);
}

bool rw_cgroup_is_v2(const char *cgroup)
{
    g_autofree char *path = g_build_filename(cgroup, "cgroup.controllers", NULL);
    return access(path, F_OK) == 0;
}

char *rw_cgroup_get(const char *cgroup, const char *file, GError **error)
{
    g_autofree char *path = g_build_filename(cgroup, file, NULL);
    char *value = rw_file_read(path, NULL, error);
    return value != NULL ? g_strchomp(value) : NULL;
}

bool rw_cgroup_set(const char *cgroup, const char *file, const char *value, GError **error)
{
    g_autofree char *path = g_build_filename(cgroup, file, NULL);
    int fd = kept_open != NULL ? GPOINTER_TO_INT(g_hash_table_lookup(kept_open, path)) : 0;
    if (fd <= 0)
        return rw_file_poke(path, value, error);
    return rw_write_all(fd, value, strlen(value)) ||
           rw_fail_errno(error, "cannot write '%s' to %s", value, path);
}

void rw_cgroup_keep_open(const char *cgroup, const char *file)
{
    g_autofree char *path = g_build_filename(cgroup, file, NULL);
    kept_open = kept_open ?: g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(kept_open, path))
        g_hash_table_insert(kept_open, g_strdup(path),
                            GINT_TO_POINTER(open(path, O_WRONLY | O_CLOEXEC)));
}

bool rw_cgroup_read_cpuset(const char *cgroup, RwCpusetText *effective, GError **error)
{
    bool v2 = rw_cgroup_is_v2(cgroup);
    rw_cpuset_text_clear(effective);
    return (effective->cpus = rw_cgroup_get(
                cgroup, v2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus", error)) != NULL &&
           (effective->mems = rw_cgroup_get(
                cgroup, v2 ? "cpuset.mems.effective" : "cpuset.effective_mems", error)) != NULL;
}

/* The kernel and hwloc print a set in the same way, so text can be compared. */
static bool set_if_different(const char *cgroup, const char *file, const char *value,
                             GError **error)
{
    g_autofree char *present = rw_cgroup_get(cgroup, file, error);
    return present != NULL &&
           (g_str_equal(present, value) || rw_cgroup_set(cgroup, file, value, error));
}

bool rw_cgroup_converge(const char *cgroup, const char *cpus, const char *mems,
                        RwCpusetText *effective, GError **error)
{
    g_auto(RwCpusetText) unwanted = {0};
    effective = effective ?: &unwanted;
    if (!set_if_different(cgroup, "cpuset.mems", mems, error) ||
        !set_if_different(cgroup, "cpuset.cpus", cpus, error) ||
        !rw_cgroup_read_cpuset(cgroup, effective, error))
        return false;
    if (!g_str_equal(effective->cpus, cpus) || !g_str_equal(effective->mems, mems))
        return rw_fail(error, RW_ERROR_FAILED,
                       "%s was given CPUs %s and memory %s, but the kernel applies %s and %s",
                       cgroup, cpus, mems, effective->cpus, effective->mems);
    return true;
}

unsigned rw_cgroup_kill(const char *cgroup)
{
    g_autofree char *members = rw_cgroup_get(cgroup, "cgroup.procs", NULL);
    unsigned count = 0;
    char *at = members;
    for (pid_t pid; at != NULL && (pid = (pid_t)g_ascii_strtoll(at, &at, 10)) > 0; count++)
        kill(pid, SIGKILL);
    return count;
}
