#include "agent/launch/supervisor/spawn.h"

#include <fcntl.h>
#include <hwloc/glibc-sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/enforce/cgroup.h"
#include "agent/launch/folder.h"
#include "agent/launch/supervisor/container.h"
#include "common/command.h"
#include "common/error.h"
#include "common/file.h"
#include "common/launcher.h"

typedef struct {
    const Rw__Command *command;
    const RwCgroupDoors *doors;
    cpu_set_t cpus[8];
} Setup;

/* A hard limit cannot be raised, so the job gets no more than its supervisor has. */
static void apply_limit(const Rw__Command__Limit *limit)
{
    struct rlimit wanted = {(rlim_t)limit->soft, (rlim_t)limit->hard}, ours;
    if (setrlimit(limit->resource, &wanted) < 0 && getrlimit(limit->resource, &ours) == 0)
        setrlimit(limit->resource,
                  &(struct rlimit){MIN(wanted.rlim_cur, ours.rlim_max), ours.rlim_max});
}

static bool join_cgroups(const RwCgroupDoors *doors)
{
    for (size_t i = 0; i < G_N_ELEMENTS(doors->members); i++)
        if (doors->members[i] >= 0 && write(doors->members[i], "0", 1) < 0)
            return false;
    return true;
}

/* Between fork and exec. */
static void set_up_child(gpointer data)
{
    const Setup *setup = data;
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* A script that signals its own process group must not hit the supervisor. */
    setpgid(0, 0);

    if (!join_cgroups(setup->doors) || sched_setaffinity(0, sizeof setup->cpus, setup->cpus) < 0) {
        perror("rankwise: cannot move the job to its cores");
        _exit(126);
    }
    umask(setup->command->has_umask_case != RW__COMMAND__HAS_UMASK__NOT_SET ? setup->command->umask
                                                                            : 022);
    RW_EACH_FIELD (Rw__Command__Limit, limit, setup->command, limits)
        apply_limit(limit);
}

static bool open_members(const char *cgroup, int *members, GError **error)
{
    if (cgroup == NULL)
        return true;
    /* In v1, moving one thread spares the wait for every CPU that moving a process takes. */
    rw_autofd int folder = open(cgroup, O_PATH | O_CLOEXEC);
    *members = openat(folder, "tasks", O_WRONLY | O_CLOEXEC);
    if (*members < 0)
        *members = openat(folder, "cgroup.procs", O_WRONLY | O_CLOEXEC);
    return *members >= 0 || rw_fail_errno(error, "cannot join the cgroup %s", cgroup);
}

bool rw_spawn_open_cgroups(const Rw__Task *task, RwCgroupDoors *doors, GError **error)
{
    g_autofree char *cpuset = rw_folder_follow(task->name, RW_TASK_CGROUP);
    g_autofree char *memory = rw_folder_follow(task->name, RW_TASK_MEMORY);
    *doors = (RwCgroupDoors){{-1, -1}};
    if (cpuset != NULL && task->resizable != RW__REQUEST__RESIZABLE__NO) {
        rw_cgroup_keep_open(cpuset, "cpuset.cpus");
        rw_cgroup_keep_open(cpuset, "cpuset.mems");
    }
    return open_members(cpuset, &doors->members[0], error) &&
           (g_strcmp0(memory, cpuset) == 0 || open_members(memory, &doors->members[1], error));
}

bool rw_spawn_task(Rw__Task *task, const RwCgroupDoors *doors, const int streams[3], pid_t *pid,
                   GError **error)
{
    g_auto(RwInvocation) invocation = {0};
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(task->share->cpus, error);
    if (cpus == NULL || !rw_command_check(task->command, error) ||
        !rw_launcher_choose(task->command, error) ||
        !rw_invocation_init(&invocation, task, error) ||
        !rw_container_wrap(&invocation, task, error))
        return false;

    Setup setup = {task->command, doors};
    hwloc_cpuset_to_glibc_sched_affinity(NULL, cpus, setup.cpus, sizeof setup.cpus);
    g_autofree char *directory = rw_bytes_to_string(task->command->directory);
    return g_spawn_async_with_fds(directory, invocation.argv, invocation.environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD, set_up_child, &setup, pid, streams[0],
                                  streams[1], streams[2], error);
}

char *rw_read_affinity(pid_t pid)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
    cpu_set_t mask[8];
    if (sched_getaffinity(pid, sizeof mask, mask) == 0)
        hwloc_cpuset_from_glibc_sched_affinity(NULL, cpus, mask, sizeof mask);
    return rw_cpuset_format(cpus);
}
