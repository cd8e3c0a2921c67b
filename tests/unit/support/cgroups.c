#include "tests/unit/support/cgroups.h"

#include <hwloc/linux.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/enforce/cgroup.h"
#include "common/file.h"
#include "common/json.h"

static const char *const V1[] = {"cpuset", "cpu", "cpuacct", "memory", NULL};
static const char *const V2[] = {"", NULL};

static const char *const *controllers(const TestNode *node)
{
    return node->v2 ? V2 : V1;
}

static char *folder_of(const TestNode *node, const char *controller, const char *path)
{
    return g_build_filename(node->host, "sys/fs/cgroup", node->v2 ? "." : controller, path, NULL);
}

static void put(const char *folder, const char *file, const char *text)
{
    g_autofree char *path = g_build_filename(folder, file, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_assert_true(rw_make_folder(parent, NULL));
    g_assert_true(access(path, F_OK) == 0 ? rw_file_poke(path, text, NULL)
                                          : rw_file_write_text(path, text, NULL));
}

void test_node_put(const TestNode *node, const char *path, const char *text)
{
    put(node->host, path, text);
}

void test_cgroup_write(const TestNode *node, const char *path, const char *file, const char *text)
{
    g_autofree char *controller = g_strndup(file, strcspn(file, "."));
    g_autofree char *folder = folder_of(node, controller, path);
    put(folder, file, text);
}

static void link_file(const char *folder, const char *name, const char *target)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_no_errno(symlink(target, path));
}

static void imitate_kernel(const TestNode *node, const char *path)
{
    g_autofree char *folder = folder_of(node, "cpuset", path);
    put(folder, "cpuset.cpus", "");
    put(folder, "cpuset.mems", "");
    link_file(folder, node->v2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus", "cpuset.cpus");
    link_file(folder, node->v2 ? "cpuset.mems.effective" : "cpuset.effective_mems", "cpuset.mems");
    test_cgroup_write(node, path, node->v2 ? "cpu.max" : "cpu.cfs_quota_us",
                      node->v2 ? "max 100000" : "-1");
    if (node->v2)
        put(folder, "cgroup.controllers", "cpuset cpu memory");
}

static char *own_subtree(const char *controller)
{
    return g_strdup_printf("%s/%s/rankwise-test-%d", g_getenv("RANKWISE_TEST_CGROUPS"), controller,
                           getpid());
}

static void borrow_kernel(const TestNode *node)
{
    g_autofree char *mount = g_build_filename(node->host, "sys/fs/cgroup", NULL);
    g_autofree char *folder = node->v2 ? g_path_get_dirname(mount) : g_strdup(mount);
    g_assert_true(rw_make_folder(folder, NULL));
    for (const char *const *controller = controllers(node); *controller != NULL; controller++) {
        g_autofree char *own = own_subtree(*controller);
        g_assert_no_errno(mkdir(own, 0755));
        link_file(folder, node->v2 ? "cgroup" : *controller, own);
    }
}

TestNode *test_node_new(bool v2)
{
    const char *kernel = g_getenv("RANKWISE_TEST_CGROUPS");
    TestNode *node = g_new(TestNode, 1);
    *node = (TestNode){
        .host = g_dir_make_tmp("rankwise-XXXXXX", NULL),
        .v2 = kernel != NULL ? rw_cgroup_is_v2(kernel) : v2,
        .real = kernel != NULL,
        .topology = kernel != NULL
                        ? rw_topology_discover(NULL)
                        : rw_topology_from_synthetic(
                              "package:2 numa:1 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)", NULL),
        .usage = {g_new0(RwCpuUsage, 8), 8},
        .made = g_ptr_array_new_with_free_func(g_free),
        .processes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    if (node->real)
        borrow_kernel(node);
    else
        imitate_kernel(node, "");
    g_autofree char *cpus = rw_cpuset_format(hwloc_topology_get_topology_cpuset(node->topology));
    g_autofree char *mems = rw_cpuset_format(hwloc_topology_get_topology_nodeset(node->topology));
    test_cgroup_write(node, "", "cpuset.cpus", cpus);
    test_cgroup_write(node, "", "cpuset.mems", mems);
    return node;
}

void test_node_free(TestNode *node)
{
    g_clear_pointer(&node->executor, rw_executor_free);
    while (node->made->len > 0)
        test_cgroup_remove(node, node->made->pdata[node->made->len - 1]);
    for (const char *const *each = controllers(node); node->real && *each != NULL; each++) {
        g_autofree char *own = own_subtree(*each);
        g_assert_no_errno(rmdir(own));
    }
    rw_remove_tree(node->host);
    hwloc_topology_destroy(node->topology);
    g_ptr_array_unref(node->made);
    g_hash_table_unref(node->processes);
    g_free(node->usage.cpus);
    g_free(node->host);
    g_free(node);
}

void test_node_start_agent(TestNode *node)
{
    g_clear_pointer(&node->executor, rw_executor_free);
    node->executor = rw_pod_executor_new(
        &(RwPodSettings){node->host, node->host, node->observe_only, node->topology, &node->usage});
}

void test_node_assign(TestNode *node, double shared_threads, const char *pods, ...)
{
    va_list arguments;
    va_start(arguments, pods);
    g_autofree char *text = g_strdelimit(g_strdup_vprintf(pods, arguments), "'", '"');
    va_end(arguments);
    g_autoptr(json_t) json = json_pack("{sf s[{ss so}]}", "shared_threads", shared_threads, "tasks",
                                       "name", "1-1", "pods", json_loads(text, 0, NULL));
    g_autoptr(GError) error = NULL;
    rw_auto Rw__Assignment *assignment =
        rw_json_to_message(&rw__assignment__descriptor, json, &error);
    g_assert_no_error(error);
    node->executor->assign(node->executor, assignment);
}

Rw__TaskStatus *test_node_status(TestNode *node)
{
    rw_auto Rw__Report *report = node->executor->report(node->executor);
    g_assert_cmpuint(report->n_tasks, ==, 1);
    return rw_message_copy(report->tasks[0]);
}

static char *parent_of(const char *path)
{
    return g_strndup(path, (size_t)((strrchr(path, '/') ?: path) - path));
}

void test_cgroup_make(TestNode *node, const char *path, int64_t quota)
{
    if (*path == '\0' || g_ptr_array_find_with_equal_func(node->made, path, g_str_equal, NULL))
        return;
    g_autofree char *parent = parent_of(path);
    test_cgroup_make(node, parent, 0);
    g_ptr_array_add(node->made, g_strdup(path));
    if (node->v2)
        test_cgroup_write(node, parent, "cgroup.subtree_control", "+cpuset +cpu +memory");
    for (const char *const *controller = controllers(node); *controller != NULL; controller++) {
        g_autofree char *folder = folder_of(node, *controller, path);
        g_assert_true(rw_make_folder(folder, NULL));
    }
    if (!node->real)
        imitate_kernel(node, path);
    if (!node->v2) {
        test_cgroup_write(node, path, "cpuset.cpus", test_cgroup_cpus(node, parent));
        test_cgroup_write(node, path, "cpuset.mems", test_cgroup_mems(node, parent));
    }
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, quota);
    if (quota > 0)
        test_cgroup_write(node, path, node->v2 ? "cpu.max" : "cpu.cfs_quota_us", number);
}

void test_cgroup_populate(TestNode *node, const char *path)
{
    if (!node->real)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pause();
        _exit(0);
    }
    g_autofree char *number = g_strdup_printf("%d", pid);
    for (const char *const *controller = controllers(node); *controller != NULL; controller++) {
        g_autofree char *folder = folder_of(node, *controller, path);
        put(folder, "cgroup.procs", number);
    }
    g_hash_table_insert(node->processes, g_strdup(path), GINT_TO_POINTER(pid));
}

void test_cgroup_remove(TestNode *node, const char *path)
{
    pid_t pid = GPOINTER_TO_INT(g_hash_table_lookup(node->processes, path));
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
    g_hash_table_remove(node->processes, path);
    for (const char *const *controller = controllers(node); *controller != NULL; controller++) {
        g_autofree char *folder = folder_of(node, *controller, path);
        if (node->real)
            g_assert_no_errno(rmdir(folder));
        else
            rw_remove_tree(folder);
    }
    guint index;
    g_assert_true(g_ptr_array_find_with_equal_func(node->made, path, g_str_equal, &index));
    g_ptr_array_remove_index(node->made, index);
}

static const char *applied(const TestNode *node, const char *path, const char *file)
{
    g_autofree char *folder = folder_of(node, "cpuset", path);
    g_autofree char *set = rw_cgroup_get(folder, file, NULL);
    g_autofree char *parent = parent_of(path);
    g_assert_nonnull(set);
    return *set != '\0' ? g_intern_string(set) : applied(node, parent, file);
}

const char *test_cgroup_cpus(const TestNode *node, const char *path)
{
    pid_t pid = GPOINTER_TO_INT(g_hash_table_lookup(node->processes, path));
    if (pid == 0)
        return applied(node, path, "cpuset.cpus");
    g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
    g_assert_no_errno(hwloc_linux_get_tid_cpubind(node->topology, pid, cpus));
    g_autofree char *text = rw_cpuset_format(cpus);
    return g_intern_string(text);
}

const char *test_cgroup_mems(const TestNode *node, const char *path)
{
    return applied(node, path, "cpuset.mems");
}

int64_t test_cgroup_quota(const TestNode *node, const char *path)
{
    g_autofree char *folder = folder_of(node, "cpu", path);
    g_autofree char *text = rw_cgroup_get(folder, node->v2 ? "cpu.max" : "cpu.cfs_quota_us", NULL);
    return MAX(g_ascii_strtoll(text, NULL, 10), 0);
}
