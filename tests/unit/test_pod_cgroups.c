/* The agent in a cluster. The first tests hold on any machine with two cores, and are run on real
 * kernels too. */
#include "tests/unit/support/cgroups.h"

#define JOB "kubepods/pod" TEST_UID(1)
#define RANKS JOB "/" TEST_ID(1)
#define SIDECAR JOB "/" TEST_ID(3)
#define OTHER "kubepods/burstable/pod" TEST_UID(2)
#define NEIGHBOUR OTHER "/" TEST_ID(2)
#define POD "{'uid': '" TEST_UID(1) "', 'cpus': '%s', 'exclusive': true"

#define assert_cpus(node, path, cpus) g_assert_cmpstr(test_cgroup_cpus(node, path), ==, cpus)
#define assert_quota(node, path, quota) g_assert_cmpint(test_cgroup_quota(node, path), ==, quota)

static const char *text_of(const RwCpuSet *set)
{
    g_autofree char *text = rw_cpuset_format(set);
    return g_intern_string(text);
}

static const char *all(const TestNode *node)
{
    return text_of(hwloc_topology_get_topology_cpuset(node->topology));
}

static const char *core(const TestNode *node, unsigned index)
{
    return text_of(hwloc_get_obj_by_type(node->topology, HWLOC_OBJ_CORE, index)->cpuset);
}

static const char *all_but(const TestNode *node, const char *cpus)
{
    g_autoptr(RwCpuSet) rest = rw_cpuset_parse(cpus, NULL);
    hwloc_bitmap_andnot(rest, hwloc_topology_get_topology_cpuset(node->topology), rest);
    return text_of(rest);
}

static void run_container(TestNode *node, const char *path, int64_t quota)
{
    test_cgroup_make(node, path, quota);
    test_cgroup_populate(node, path);
}

static TestNode *usual_node(gconstpointer v2)
{
    TestNode *node = test_node_new(v2 != NULL);
    test_cgroup_make(node, JOB, 300000);
    run_container(node, RANKS, 200000);
    run_container(node, NEIGHBOUR, 50000);
    test_node_start_agent(node);
    return node;
}

static bool is_running(TestNode *node)
{
    rw_auto Rw__TaskStatus *status = test_node_status(node);
    return status->phase == RW__TASK_STATUS__PHASE__RUNNING;
}

static void assert_untouched(const TestNode *node)
{
    RW_EACH (char, path, node->made) {
        assert_cpus(node, path, all(node));
        g_assert_cmpstr(test_cgroup_mems(node, path), ==, test_cgroup_mems(node, ""));
    }
    assert_quota(node, JOB, 300000);
    assert_quota(node, RANKS, 200000);
    assert_quota(node, NEIGHBOUR, 50000);
}

#define SLICE(prefix, n) prefix "kubepods-burstable-pod" TEST_UID_(n) ".slice"
#define SYSTEMD(n, leaf) "kubepods.slice/kubepods-burstable.slice/" SLICE("", n) "/" leaf
#define KIND(n) "kubelet.slice/kubelet-kubepods.slice/" SLICE("kubelet-", n) "/cri-containerd-"
#define MIXED(n) "system.slice/containerd.service/" SLICE("", n) ":cri-containerd:"

static void test_layouts(gconstpointer v2)
{
    static const char *const layouts[][2] = {
        {RANKS, NEIGHBOUR},
        {JOB "/crio-" TEST_ID(1), OTHER "/crio-" TEST_ID(2)},
        {SYSTEMD(1, "cri-containerd-") TEST_ID(1) ".scope",
         SYSTEMD(2, "cri-containerd-") TEST_ID(2) ".scope"},
        {SYSTEMD(1, "crio-") TEST_ID(1) ".scope/container",
         SYSTEMD(2, "crio-") TEST_ID(2) ".scope/container"},
        {SYSTEMD(1, "docker-") TEST_ID(1) ".scope", SYSTEMD(2, "docker-") TEST_ID(2) ".scope"},
        {KIND(1) TEST_ID(1) ".scope", KIND(2) TEST_ID(2) ".scope"},
        {MIXED(1) TEST_ID(1), MIXED(2) TEST_ID(2)},
        {RANKS, "kubepods/burstable/pod0123456789abcdef0123456789abcdef/" TEST_ID(2)},
    };
    static const char *const ways[] = {
        "", ", 'container': 'mpi', 'container_id': 'cri-o://" TEST_ID(1) "'"};
    static const char *const strangers[] = {"system.slice/sshd.service",
                                            "docker/" TEST_ID(4) "/" NEIGHBOUR};
    for (size_t i = 0; i < G_N_ELEMENTS(layouts) * 2; i++) {
        const char *ranks = layouts[i / 2][0], *neighbour = layouts[i / 2][1];
        g_test_message("%s%s", ranks, ways[i % 2]);
        g_autoptr(TestNode) node = test_node_new(v2 != NULL);
        run_container(node, ranks, 200000);
        run_container(node, neighbour, 50000);
        RW_EACH_OF (const char, path, strangers, G_N_ELEMENTS(strangers))
            run_container(node, path, 0);
        test_node_start_agent(node);

        test_node_assign(node, 0.5, "[" POD "%s}]", core(node, 0), ways[i % 2]);
        g_assert_true(is_running(node));
        assert_cpus(node, ranks, core(node, 0));
        assert_cpus(node, neighbour, all_but(node, core(node, 0)));
        assert_quota(node, ranks, 0);
        assert_quota(node, neighbour, 50000);
        RW_EACH_OF (const char, path, strangers, G_N_ELEMENTS(strangers))
            assert_cpus(node, path, all(node));

        test_node_assign(node, 0.5, "[]");
        RW_EACH (char, path, node->made)
            assert_cpus(node, path, all(node));
        assert_quota(node, ranks, 200000);
    }
}

static void test_sidecars_stay_in_the_pool(gconstpointer v2)
{
    g_autoptr(TestNode) node = usual_node(v2);
    run_container(node, SIDECAR, 100000);
    run_container(node, JOB "/crio-conmon-" TEST_ID(1), 0);
    test_node_assign(node, 1, "[" POD ", 'container': 'mpi'}]", core(node, 0));
    g_assert_false(is_running(node));

    test_node_assign(node, 1, "[" POD ", 'container': 'mpi', 'container_id': '" TEST_ID(1) "'}]",
                     core(node, 0));
    g_assert_true(is_running(node));
    assert_cpus(node, RANKS, core(node, 0));
    assert_cpus(node, SIDECAR, all_but(node, core(node, 0)));
    assert_cpus(node, JOB "/crio-conmon-" TEST_ID(1), all_but(node, core(node, 0)));
    assert_quota(node, JOB, 0);
    assert_quota(node, SIDECAR, 100000);
}

/* With no tick: each of these must be noticed as it happens. */
static void test_changes_are_noticed(gconstpointer v2)
{
    g_autoptr(TestNode) node = test_node_new(v2 != NULL);
    const char *own = core(node, 1), *pool = all_but(node, own);
    run_container(node, NEIGHBOUR, 0);
    test_node_start_agent(node);
    test_node_assign(node, 1, "[" POD "}]", own);
    g_assert_false(is_running(node));

    test_cgroup_make(node, JOB, 0);
    TEST_AWAIT(is_running(node));
    for (int restarts = 0; restarts < 2; restarts++) {
        const char *path = restarts == 0 ? RANKS : SIDECAR;
        run_container(node, path, 200000);
        assert_cpus(node, path, own);
        TEST_AWAIT(test_cgroup_quota(node, path) == 0);
        test_cgroup_remove(node, path);
    }
    run_container(node, OTHER "/" TEST_ID(5), 0);
    TEST_AWAIT(test_cgroup_cpus(node, OTHER "/" TEST_ID(5)) == pool);

    test_cgroup_write(node, JOB, "cpuset.cpus", all(node));
    test_cgroup_write(node, NEIGHBOUR, "cpuset.cpus", all(node));
    TEST_AWAIT(test_cgroup_cpus(node, JOB) == own && test_cgroup_cpus(node, NEIGHBOUR) == pool);
    rw_auto Rw__TaskStatus *status = test_node_status(node);
    g_assert_cmpuint(status->repairs, ==, 1);
}

static void test_a_successor_carries_on(gconstpointer v2)
{
    g_autoptr(TestNode) node = usual_node(v2);
    test_node_assign(node, 1, "[" POD ", 'mems': '0'}]", core(node, 0));
    g_assert_cmpstr(test_cgroup_mems(node, RANKS), ==, "0");
    g_clear_pointer(&node->executor, rw_executor_free);
    assert_cpus(node, RANKS, core(node, 0));
    run_container(node, SIDECAR, 0);
    run_container(node, OTHER "/" TEST_ID(5), 0);

    test_node_start_agent(node);
    g_assert_true(is_running(node));
    assert_cpus(node, OTHER "/" TEST_ID(5), all_but(node, core(node, 0)));
    rw_pod_executor_release(node->executor);
    assert_untouched(node);
    test_node_start_agent(node);
    assert_untouched(node);
}

/* After each step, every container has just what the assignment implies. */
static void test_random_histories(gconstpointer v2)
{
    g_autoptr(TestNode) node = usual_node(v2);
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    const char *own = NULL;
    bool exclusive = false, second = false;
    for (int step = 0; step < 200; step++) {
        int choice = g_rand_int_range(random, 0, 6);
        if (choice == 0) {
            test_node_start_agent(node);
        } else if (choice == 1) {
            (second = !second) ? run_container(node, SIDECAR, 0)
                               : test_cgroup_remove(node, SIDECAR);
            TEST_AWAIT(!second || test_cgroup_cpus(node, SIDECAR) == (own ?: all(node)));
        } else if (choice == 2) {
            own = NULL;
            test_node_assign(node, 1, "[]");
            assert_untouched(node);
        } else {
            own = core(node, g_rand_int_range(random, 0, 2));
            exclusive = g_rand_boolean(random);
            test_node_assign(
                node, 1, "[{'uid': '%s', 'cpus': '%s', 'mems': '%s', 'exclusive': %s}]",
                TEST_UID(1), own, choice == 3 ? "0" : "", exclusive ? "true" : "false");
        }
        assert_cpus(node, second ? SIDECAR : RANKS, own ?: all(node));
        assert_cpus(node, NEIGHBOUR, own != NULL && exclusive ? all_but(node, own) : all(node));
        assert_quota(node, RANKS, own != NULL && exclusive ? 0 : 200000);
    }
}

static void test_others_choices_are_kept(gconstpointer v2)
{
    g_autoptr(TestNode) node = usual_node(v2);
    test_cgroup_write(node, NEIGHBOUR, "cpuset.cpus", core(node, 0));
    test_node_assign(node, 1, "[" POD "}]", core(node, 1));
    assert_cpus(node, NEIGHBOUR, core(node, 0));
    test_node_assign(node, 1, "[" POD "}]", core(node, 0));
    assert_cpus(node, NEIGHBOUR, all_but(node, core(node, 0)));

    test_cgroup_write(node, RANKS, node->v2 ? "cpu.max" : "cpu.cfs_quota_us", "250000");
    TEST_AWAIT(test_cgroup_quota(node, RANKS) == 0);
    test_node_assign(node, 1, "[]");
    assert_cpus(node, NEIGHBOUR, core(node, 0));
    assert_quota(node, RANKS, 250000);
}

static void test_the_pool_covers_requests(void)
{
    static const struct {
        const char *job;
        double threads;
        const char *pool, *lent;
    } cases[] = {
        {"0-2,4-6", 0, "3,7", ""},          {"0-2,4-6", 2, "3,7", ""},
        {"0-2,4-6", 2.1, "2-3,6-7", "2,6"}, {"1-3,5-7", 4, "0,3-4,7", "3,7"},
        {"0-2,4-6", 99, "0-7", "0-2,4-6"},  {"0-7", 0.1, "0-7", "0-7"},
    };
    g_autoptr(TestNode) node = usual_node(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        test_node_assign(node, cases[i].threads, "[" POD "}]", cases[i].job);
        rw_auto Rw__TaskStatus *status = test_node_status(node);
        assert_cpus(node, RANKS, cases[i].job);
        assert_cpus(node, NEIGHBOUR, cases[i].pool);
        g_assert_cmpstr(status->lent_cpus, ==, cases[i].lent);
    }
}

static void assert_refused(TestNode *node, const char *problem)
{
    rw_auto Rw__TaskStatus *status = test_node_status(node);
    g_assert_cmpint(status->phase, ==, RW__TASK_STATUS__PHASE__STARTING);
    g_assert_cmpstr(status->problem, ==, problem);
    assert_untouched(node);
}

static void test_refusals(void)
{
    g_autoptr(TestNode) node = usual_node(NULL);
    test_node_assign(node, 1, "[" POD "}]", "6-9");
    assert_refused(node, "the node has no CPUs '6-9'");
    test_node_assign(node, 1, "[" POD ", 'mems': 'x'}]", "0");
    assert_refused(node, "'x' is not a list such as 0-3,8");

    test_node_assign(node, 1, "[" POD "}]", "0,4");
    node->observe_only = true;
    test_node_start_agent(node);
    assert_refused(node, "the agent only observes");

    node->observe_only = false;
    test_node_put(node, "var/lib/kubelet/cpu_manager_state", "{\"policyName\":\"static\"}");
    test_node_start_agent(node);
    assert_refused(node, "the kubelet's static CPU policy owns the cpusets");
    g_assert_cmpint(node->executor->enforcement->kind, ==, RW__ENFORCEMENT__KIND__AFFINITY);

    test_node_put(node, "var/lib/kubelet/cpu_manager_state", "{\"policyName\":\"none\"}");
    test_node_start_agent(node);
    g_assert_true(is_running(node));
}

static bool has_problem(TestNode *node, const char *text)
{
    node->executor->tick(node->executor);
    rw_auto Rw__TaskStatus *status = test_node_status(node);
    return strstr(status->problem, text) != NULL && status->n_pinned_pods == 0;
}

static void test_failures_are_reported(void)
{
    g_autoptr(TestNode) node = usual_node(NULL);
    test_node_assign(node, 1, "[" POD ", 'container': 'mpi', 'container_id': '" TEST_ID(9) "'}]",
                     "0");
    TEST_AWAIT(has_problem(node, "no cgroup is named after container " TEST_ID(9)));

    g_autofree char *file =
        g_build_filename(node->host, "sys/fs/cgroup/cpuset", RANKS, "cpuset.effective_cpus", NULL);
    g_assert_no_errno(unlink(file));
    test_cgroup_write(node, RANKS, "cpuset.effective_cpus", "0-7");
    test_node_assign(node, 1, "[" POD "}]", "0");
    TEST_AWAIT(has_problem(node, "was given 0, but the kernel applies 0-7"));
}

static void test_use_is_charged_once(gconstpointer v2)
{
    g_autoptr(TestNode) node = usual_node(v2);
    test_node_assign(node, 1, "[" POD "}]", "0,4");
    RW_EACH (char, path, node->made) {
        test_cgroup_write(node, path, v2 ? "cpu.stat" : "cpuacct.usage",
                          v2 ? "usage_usec 3000000\n" : "3000000000\n");
        test_cgroup_write(node, path, "memory.stat", v2 ? "anon 800\n" : "rss 1\ntotal_rss 800\n");
    }
    node->executor->tick(node->executor);
    g_assert_cmpfloat(node->usage.cpus[4].resident_bytes, ==, 400);
    node->executor->tick(node->executor);
    for (int cpu = 0; cpu < 8; cpu++)
        g_assert_cmpfloat(node->usage.cpus[cpu].cpu_seconds, ==, cpu % 4 == 0 ? 1.5 : 0);
}

static void add_for_both(const char *name, GTestDataFunc test)
{
    bool real = g_getenv("RANKWISE_TEST_CGROUPS") != NULL;
    g_autofree char *first = g_strdup_printf("/pod-cgroups/%s/%s", name, real ? "kernel" : "v1");
    g_autofree char *second = g_strdup_printf("/pod-cgroups/%s/v2", name);
    g_test_add_data_func(first, NULL, test);
    if (!real)
        g_test_add_data_func(second, "v2", test);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_for_both("layouts", test_layouts);
    add_for_both("sidecars", test_sidecars_stay_in_the_pool);
    add_for_both("changes", test_changes_are_noticed);
    add_for_both("successor", test_a_successor_carries_on);
    add_for_both("histories", test_random_histories);
    add_for_both("others-choices", test_others_choices_are_kept);
    if (g_getenv("RANKWISE_TEST_CGROUPS") != NULL)
        return g_test_run();
    add_for_both("usage", test_use_is_charged_once);
    g_test_add_func("/pod-cgroups/pool", test_the_pool_covers_requests);
    g_test_add_func("/pod-cgroups/refusals", test_refusals);
    g_test_add_func("/pod-cgroups/failures", test_failures_are_reported);
    return g_test_run();
}
