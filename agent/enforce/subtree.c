#include "agent/enforce/subtree.h"

#include <errno.h>
#include <sys/stat.h>

#include "agent/enforce/cgroup.h"
#include "common/error.h"
#include "common/file.h"

/* It does nothing but live, so that systemd keeps its cgroup while the agent restarts. */
#define HOLDER_UNIT "rankwise-jobs.service"

static bool lists(const char *words, const char *controller)
{
    g_auto(GStrv) items = g_strsplit_set(words ?: "", ", ", -1);
    return g_strv_contains((const char *const *)items, controller);
}

static GStrv read_lines(const char *path)
{
    g_autofree char *text = rw_file_read(path, NULL, NULL);
    return g_strsplit(text ?: "", "\n", -1);
}

/* This process's path within the hierarchy that has the controller. */
static char *own_path(const char *controller, bool *v2)
{
    g_auto(GStrv) lines = read_lines("/proc/self/cgroup");
    for (char **line = lines; *line != NULL; line++) { /* v2 comes last */
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        *v2 = g_str_has_prefix(*line, "0::");
        if (g_strv_length(fields) == 3 && (*v2 || lists(fields[1], controller)))
            return g_strdup(fields[2]);
    }
    return NULL;
}

static char *own_cgroup(const char *controller)
{
    enum {
        ROOT = 3,
        MOUNT_POINT = 4
    };
    enum {
        TYPE,
        SOURCE,
        OPTIONS
    };
    bool v2 = false;
    g_autofree char *path = own_path(controller, &v2);
    g_auto(GStrv) lines = read_lines("/proc/self/mountinfo");

    for (char **line = lines; path != NULL && *line != NULL; line++) {
        const char *rest = strstr(*line, " - ");
        g_auto(GStrv) mount = g_strsplit(*line, " ", -1);
        g_auto(GStrv) kind = g_strsplit(rest != NULL ? rest + strlen(" - ") : "", " ", -1);
        if (g_strv_length(kind) > OPTIONS && g_str_equal(kind[TYPE], v2 ? "cgroup2" : "cgroup") &&
            (v2 || lists(kind[OPTIONS], controller)) && g_str_has_prefix(path, mount[ROOT]))
            return g_build_filename(mount[MOUNT_POINT], path + strlen(mount[ROOT]), NULL);
    }
    return NULL;
}

static bool sets_a_limit(const char *cgroup)
{
    static const char *const files[] = {"memory.max", "memory.high", "cpu.max"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *limit = rw_cgroup_get(cgroup, files[i], NULL);
        if (limit != NULL && !g_str_has_prefix(limit, "max"))
            return true;
    }
    return false;
}

/* In v2 a cgroup with processes cannot hand controllers down, so ours must lie beside or above
 * this process's. It never goes past a limit that jobs would then escape. */
static char *choose_parent(GError **error)
{
    g_autofree char *own = own_cgroup("cpuset");
    if (own != NULL && !rw_cgroup_is_v2(own))
        return g_steal_pointer(&own);

    g_autofree char *cgroup = own != NULL ? g_canonicalize_filename(own, NULL) : NULL;
    while (cgroup != NULL && rw_cgroup_is_v2(cgroup)) {
        g_autofree char *controllers = rw_cgroup_get(cgroup, "cgroup.subtree_control", NULL);
        if (lists(controllers, "cpuset"))
            return g_steal_pointer(&cgroup);
        if (sets_a_limit(cgroup))
            break;
        g_autofree char *child = cgroup;
        cgroup = g_path_get_dirname(child);
    }
    g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "no cgroup here offers the cpuset controller");
    return NULL;
}

/* Memory can be watched without its controller. */
static bool hand_down(const char *cgroup, GError **error)
{
    rw_cgroup_set(cgroup, "cgroup.subtree_control", "+memory", NULL);
    return rw_cgroup_set(cgroup, "cgroup.subtree_control", "+cpuset", error);
}

static bool prepare(const char *parent, const char *cgroup, GError **error)
{
    if (mkdir(cgroup, 0755) < 0 && errno != EEXIST)
        return rw_fail_errno(error, "cannot create a cgroup in %s", parent);
    chmod(cgroup, 0755); /* whatever our umask: jobs read their own limits */
    if (rw_cgroup_is_v2(cgroup))
        return hand_down(cgroup, error);
    /* A new v1 cpuset is empty. */
    g_auto(RwCpusetText) all = {0};
    return rw_cgroup_read_cpuset(parent, &all, error) &&
           rw_cgroup_converge(cgroup, all.cpus, all.mems, NULL, error);
}

char *rw_subtree_open(const char *parent, const char *name, GError **error)
{
    g_autofree char *chosen = parent != NULL ? g_strdup(parent) : choose_parent(error);
    if (chosen == NULL)
        return NULL;
    g_autofree char *cgroup = g_build_filename(chosen, name, NULL);
    if (prepare(chosen, cgroup, error))
        return g_steal_pointer(&cgroup);
    rmdir(cgroup);
    return NULL;
}

char *rw_subtree_find_delegated(void)
{
    g_autofree char *own = own_cgroup("cpuset");
    g_autofree char *unit = own != NULL ? g_canonicalize_filename("../" HOLDER_UNIT, own) : NULL;
    if (unit == NULL || !rw_cgroup_is_v2(unit))
        return NULL;
    /* Its process moves to a leaf, or no controller could be handed down. */
    g_autofree char *leaf = g_build_filename(unit, "holder", NULL);
    g_autofree char *members = rw_cgroup_get(unit, "cgroup.procs", NULL);
    g_auto(GStrv) pids = g_strsplit(members ?: "", "\n", -1);
    mkdir(leaf, 0755);
    for (char **pid = pids; *pid != NULL; pid++)
        rw_cgroup_set(leaf, "cgroup.procs", *pid, NULL);
    hand_down(unit, NULL);
    return g_steal_pointer(&unit);
}

char *rw_subtree_find_v1_memory(void)
{
    g_autofree char *own = own_cgroup("memory");
    return own != NULL && !rw_cgroup_is_v2(own) ? g_steal_pointer(&own) : NULL;
}
