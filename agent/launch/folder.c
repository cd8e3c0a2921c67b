#include "agent/launch/folder.h"

#include <errno.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "agent/enforce/cgroup.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"

#define JOB_FOLDER "job"

char *rw_folder_path(const char *task, const char *file)
{
    g_autofree char *path = g_build_filename(RW_HOME_TASKS, task, JOB_FOLDER, file, NULL);
    return g_canonicalize_filename(path, NULL);
}

char *rw_folder_record(const char *task, const char *file)
{
    return g_build_filename(RW_HOME_TASKS, task, file, NULL);
}

char *rw_folder_follow(const char *task, const char *link)
{
    g_autofree char *path = rw_folder_record(task, link);
    return g_file_read_link(path, NULL);
}

void *rw_folder_read(const char *task, const char *file, const ProtobufCMessageDescriptor *type,
                     GError **error)
{
    g_autofree char *path = rw_folder_record(task, file);
    return rw_file_read_message(path, type, error);
}

/* Until the end of its scope, this thread has no more right to any file than the job's user, who
 * could make a path lead anywhere. The value is that user's ID. */
typedef uid_t AsUser;

static AsUser act_as_user(const char *task)
{
    g_autofree char *folder = rw_folder_path(task, NULL);
    struct stat status;
    if (lstat(folder, &status) < 0)
        return geteuid();
    setfsgid(status.st_gid);
    setfsuid(status.st_uid);
    return status.st_uid;
}

static void act_as_self(AsUser *user G_GNUC_UNUSED)
{
    setfsuid(geteuid());
    setfsgid(getegid());
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AsUser, act_as_self)

static bool give_to_user(const Rw__Task *task, const char *path, GError **error)
{
    const Rw__Account *account = task->command->account;
    return account == NULL || lchown(path, account->uid, account->gid) == 0 ||
           rw_fail_errno(error, "cannot give %s to %s", path, account->name);
}

/* The link comes first, so that a crash leaves nothing that cannot be found again. */
static bool make_linked(const char *task, const char *link, const char *target, mode_t mode,
                        GError **error)
{
    g_autofree char *path = rw_folder_record(task, link);
    if (symlink(target, path) == 0 && mkdir(target, mode) == 0 && chmod(target, mode) == 0)
        return true;
    rw_set_errno_error(error, "cannot create %s", target);
    unlink(path);
    return false;
}

/* Open MPI can do without: it then shares the system's folders. */
static void make_scratch(const Rw__Task *task, const char *link, const char *parent)
{
    g_autofree char *target =
        g_strdup_printf("%s/rankwise-%08x%08x", parent, g_random_int(), g_random_int());
    if (make_linked(task->name, link, target, 0700, NULL))
        give_to_user(task, target, NULL);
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
    G_GNUC_UNUSED g_auto(AsUser) user = act_as_user(task->name);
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

/* Other users may pass through to their own jobs' files, and list nothing on the way. */
static bool make_folders(const Rw__Task *task, GError **error)
{
    g_autofree char *records = rw_folder_record(task->name, NULL);
    g_autofree char *own = rw_folder_path(task->name, NULL);
    if (!rw_make_folder(own, error))
        return false;
    if (task->command->account != NULL &&
        (chmod(".", 0711) < 0 || chmod(RW_HOME_TASKS, 0711) < 0 || chmod(records, 0711) < 0))
        return rw_fail_errno(error, "cannot open a way to %s", own);
    return give_to_user(task, own, error);
}

/* Without one, the supervisor keeps the limit. */
static void make_memory_cgroup(const char *task, const char *cgroup, const char *v1_parent)
{
    g_autofree char *link = rw_folder_record(task, RW_TASK_MEMORY);
    if (v1_parent != NULL) {
        g_autofree char *own = g_strdup_printf("%s/rankwise-%s", v1_parent, task);
        make_linked(task, RW_TASK_MEMORY, own, 0755, NULL);
    } else if (cgroup != NULL && symlink(cgroup, link) < 0) {
        g_warning("cannot create %s: %s", link, g_strerror(errno));
    }
}

bool rw_folder_create(const Rw__Task *task, RwTopology *topology, const RwCgroupParents *parents,
                      GError **error)
{
    g_autofree char *file = rw_folder_record(task->name, RW_TASK_FILE);
    if (!make_folders(task, error) || !rw_file_write_message(file, task, error) ||
        !rw_folder_write_topology(task, topology, error))
        return false;
    make_scratch(task, RW_TASK_TMP, g_get_tmp_dir());
    make_scratch(task, RW_TASK_SHM, "/dev/shm");
    g_autofree char *cgroup =
        parents->subtree != NULL ? g_build_filename(parents->subtree, task->name, NULL) : NULL;
    if (task->share->memory > 0)
        make_memory_cgroup(task->name, cgroup, parents->v1_memory);
    return cgroup == NULL || make_linked(task->name, RW_TASK_CGROUP, cgroup, 0755, error);
}

static void remove_user_files(const char *task)
{
    static const char *const scratch[] = {RW_TASK_TMP, RW_TASK_SHM};
    g_autofree char *own = rw_folder_path(task, NULL);
    g_auto(AsUser) user = act_as_user(task);
    for (size_t i = 0; i < G_N_ELEMENTS(scratch); i++) {
        g_autofree char *target = rw_folder_follow(task, scratch[i]);
        struct stat status; /* after a reboot anyone may have the name */
        if (target != NULL && lstat(target, &status) == 0 && status.st_uid == user)
            rw_remove_tree(target);
    }
    rw_remove_tree(own);
}

void rw_folder_remove(const char *task)
{
    static const char *const cgroups[] = {RW_TASK_CGROUP, RW_TASK_MEMORY};
    remove_user_files(task);
    for (size_t i = 0; i < G_N_ELEMENTS(cgroups); i++) {
        g_autofree char *cgroup = rw_folder_follow(task, cgroups[i]);
        if (cgroup != NULL)
            rmdir(cgroup);
    }
    /* Not as a tree, which would lead into whatever the user's rights could not remove. */
    g_autofree char *folder = rw_folder_record(task, NULL);
    g_autoptr(GDir) records = g_dir_open(folder, 0, NULL);
    for (const char *name; records != NULL && (name = g_dir_read_name(records)) != NULL;) {
        g_autofree char *path = rw_folder_record(task, name);
        remove(path);
    }
    rmdir(folder);
}
