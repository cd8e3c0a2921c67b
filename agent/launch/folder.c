#include "agent/launch/folder.h"

#include <sys/stat.h>

#include "agent/enforce/cgroup.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"

char *rw_folder_path(const char *task, const char *file)
{
    return g_build_filename(RW_HOME_TASKS, task, file, NULL);
}

char *rw_folder_follow(const char *task, const char *link)
{
    g_autofree char *path = rw_folder_path(task, link);
    return g_file_read_link(path, NULL);
}

void *rw_folder_read(const char *task, const char *file, const ProtobufCMessageDescriptor *type,
                     GError **error)
{
    g_autofree char *path = rw_folder_path(task, file);
    return rw_file_read_message(path, type, error);
}

/* The link comes first, so that a crash leaves nothing that cannot be found again. */
static bool make_linked(const char *task, const char *link, const char *target, mode_t mode,
                        GError **error)
{
    g_autofree char *path = rw_folder_path(task, link);
    if (symlink(target, path) == 0 && mkdir(target, mode) == 0)
        return true;
    rw_set_errno_error(error, "cannot create %s", target);
    unlink(path);
    return false;
}

/* Open MPI can do without: it then shares the system's folders. */
static void make_scratch(const char *task, const char *link, const char *parent)
{
    g_autofree char *target =
        g_strdup_printf("%s/rankwise-%08x%08x", parent, g_random_int(), g_random_int());
    make_linked(task, link, target, 0700, NULL);
}

Rw__Task *rw_folder_task_after(const Rw__Task *task, const Rw__Task__Offer *offer)
{
    Rw__Task next = *task;
    next.generation = offer->number;
    next.ranks = offer->ranks;
    next.share = offer->share;
    next.time_limit = offer->time_limit;
    return rw_message_copy(&next);
}

char *rw_folder_sized_path(const Rw__Task *task, const char *file)
{
    g_autofree char *name = g_strdup_printf("%s.%u", file, task->generation);
    return rw_folder_path(task->name, name);
}

bool rw_folder_write_topology(const Rw__Task *task, RwTopology *topology, GError **error)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(task->share->cpus, error);
    if (cpus == NULL)
        return false;
    if (!hwloc_bitmap_isincluded(cpus, hwloc_topology_get_topology_cpuset(topology)))
        return rw_fail(error, RW_ERROR_REFUSED, "CPUs %s are no longer ours to use",
                       task->share->cpus);
    g_autofree char *xml = rw_topology_to_xml(topology, cpus);
    g_autofree char *path = rw_folder_sized_path(task, RW_TASK_TOPOLOGY);
    return xml != NULL ? rw_file_write_text(path, xml, error)
                       : rw_fail_errno(error, "cannot describe CPUs %s", task->share->cpus);
}

bool rw_folder_apply_cpuset(const char *task, const Rw__Share *share, Rw__TaskStatus *status,
                            GError **error)
{
    g_autofree char *cgroup = rw_folder_follow(task, RW_TASK_CGROUP);
    if (cgroup == NULL)
        return true;
    g_autofree char *parent = g_path_get_dirname(cgroup);
    g_auto(RwCpusetText) effective = {0};
    if (!rw_cgroup_read_cpuset(parent, &effective, error))
        return false;
    g_autofree char *mems = g_strdup(share->confined ? share->mems : effective.mems);
    if (!rw_cgroup_converge(cgroup, share->cpus, mems, &effective, error))
        return false;
    rw_set_string(&status->cpus, effective.cpus);
    rw_set_string(&status->mems, effective.mems);
    return true;
}

bool rw_folder_create(const Rw__Task *task, RwTopology *topology, const char *subtree,
                      GError **error)
{
    g_autofree char *folder = rw_folder_path(task->name, NULL);
    g_autofree char *file = rw_folder_path(task->name, RW_TASK_FILE);
    if (!rw_make_folder(folder, error) || !rw_file_write_message(file, task, error) ||
        !rw_folder_write_topology(task, topology, error))
        return false;
    make_scratch(task->name, RW_TASK_TMP, g_get_tmp_dir());
    make_scratch(task->name, RW_TASK_SHM, "/dev/shm");
    g_autofree char *cgroup = subtree != NULL ? g_build_filename(subtree, task->name, NULL) : NULL;
    return cgroup == NULL || make_linked(task->name, RW_TASK_CGROUP, cgroup, 0755, error);
}

static bool is_ours(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && status.st_uid == geteuid();
}

void rw_folder_remove(const char *task)
{
    static const char *const scratch[] = {RW_TASK_TMP, RW_TASK_SHM};
    for (size_t i = 0; i < G_N_ELEMENTS(scratch); i++) {
        g_autofree char *target = rw_folder_follow(task, scratch[i]);
        if (target != NULL && is_ours(target)) /* after a reboot anyone may have the name */
            rw_remove_tree(target);
    }
    g_autofree char *cgroup = rw_folder_follow(task, RW_TASK_CGROUP);
    if (cgroup != NULL)
        rmdir(cgroup);
    g_autofree char *folder = rw_folder_path(task, NULL);
    rw_remove_tree(folder);
}
