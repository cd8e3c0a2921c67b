#include "agent/launch/image/runtime.h"

#include <sys/mount.h>
#include <sys/stat.h>

#include "agent/launch/folder.h"
#include "common/command.h"
#include "common/error.h"
#include "common/file.h"
#include "common/json.h"

#define ORDERS "/dev/shm/.rankwise-orders"
#define HYBRID_CGROUPS "/sys/fs/cgroup/unified"

char *rw_runtime_find(const Rw__Command *command, GError **error)
{
    char *crun = rw_command_search_path(command, "crun")
                     ?: rw_command_search_path(&(Rw__Command){0}, "crun");
    if (crun == NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_REFUSED, "containers need crun; install it");
    return crun;
}

/* For the shim, since crun's JSON could hold nothing but UTF-8. */
static bool write_orders(const Rw__Command *command, GStrv argv, GStrv environment, GError **error)
{
    g_autofree char *directory = rw_bytes_to_string(command->directory);
    g_autofree char *count = g_strdup_printf("%u", g_strv_length(environment));
    g_autoptr(GStrvBuilder) orders = g_strv_builder_new();
    g_strv_builder_add_many(orders, directory, count, NULL);
    g_strv_builder_addv(orders, (const char **)environment);
    g_strv_builder_addv(orders, (const char **)argv);
    return rw_file_write_words(RW_VIEW_ROOT ORDERS, orders, error);
}

/* Root keeps its rights over files and over its own processes, and none over the machine. */
static json_t *capabilities_of(const RwView *view)
{
    json_t *list = view->uid != 0
                       ? json_array()
                       : json_pack("[sssssss]", "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER",
                                   "CAP_KILL", "CAP_IPC_LOCK", "CAP_SYS_NICE", "CAP_SYS_PTRACE");
    return json_pack("{sO sO so}", "bounding", list, "effective", list, "permitted", list);
}

static json_t *describe_process(const RwView *view, const char *mark)
{
    return json_pack("{s[sss] s[s] ss sb so s{sI sI si}}", "args", RW_VIEW_SHIM, "init", ORDERS,
                     "env", mark, "cwd", "/", "noNewPrivileges", true, "capabilities",
                     capabilities_of(view), "user", "uid", (json_int_t)view->uid, "gid",
                     (json_int_t)view->gid, "umask", (int)umask(022));
}

static json_t *map_root_to(json_int_t id)
{
    return json_pack("[{sI si si}]", "containerID", id, "hostID", 0, "size", 1);
}

/* The view's user namespace made us root. A second, within it, gives the user's own IDs back. */
static json_t *describe_namespaces(const RwView *view)
{
    json_t *kinds = json_pack("[{ss} {ss} {ss} {ss}]", "type", "mount", "type", "pid", "type",
                              "ipc", "type", "uts");
    if (!view->rootless)
        return json_pack("{so}", "namespaces", kinds);
    json_array_append_new(kinds, json_pack("{ss}", "type", "user"));
    return json_pack("{so so so}", "namespaces", kinds, "uidMappings", map_root_to(view->uid),
                     "gidMappings", map_root_to(view->gid));
}

/* The view has /dev already. But unless crun mounts that itself, it sets about filling it. */
static bool write_config(const RwView *view, const char *mark, GError **error)
{
    g_autoptr(json_t) config = json_pack(
        "{ss s{ss} so so s[{ss ss ss} {ss ss ss s[s]}] s{ss}}", "ociVersion", "1.0.2", "root",
        "path", RW_VIEW_ROOT, "process", describe_process(view, mark), "linux",
        describe_namespaces(view), "mounts", "destination", "/proc", "type", "proc", "source",
        "proc", "destination", "/dev", "type", "bind", "source", RW_VIEW_ROOT "/dev", "options",
        "rbind", "annotations", "run.oci.keep_original_groups", "1");
    g_autofree char *text = rw_json_format(config);
    return rw_file_write_text("config.json", text, error);
}

/* The job is in its cgroups already, so crun is to manage none. Even then it does not support a
 * host with controllers in both versions, so in our own namespace we show it version 1 alone. */
static bool show_one_cgroup_version(GError **error)
{
    return access(HYBRID_CGROUPS "/cgroup.controllers", F_OK) < 0 ||
           mount("none", HYBRID_CGROUPS, "tmpfs", MS_RDONLY, NULL) == 0 ||
           rw_fail_errno(error, "cannot cover " HYBRID_CGROUPS);
}

void rw_runtime_exec(const RwView *view, const Rw__Command *command, GStrv argv, GStrv environment,
                     GError **error)
{
    const char *task = g_environ_getenv(environment, RW_TASK_VARIABLE);
    g_autofree char *mark = g_strconcat(RW_TASK_VARIABLE "=", task, NULL);
    g_autofree char *crun = rw_runtime_find(command, error);
    if (crun == NULL || !write_config(view, mark, error) ||
        !write_orders(command, argv, environment, error) || !show_one_cgroup_version(error))
        return;
    g_autofree char *state = g_canonicalize_filename("state", NULL);
    /* A user may own only 200 keyrings, and the job's keys are to be those it has outside. */
    char *words[] = {crun,  "--root",           state, "--cgroup-manager=disabled",
                     "run", "--no-new-keyring", "job", NULL};
    execve(crun, words, (char *[]){mark, NULL});
    rw_set_errno_error(error, "cannot execute %s", crun);
}
