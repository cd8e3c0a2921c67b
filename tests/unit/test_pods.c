/* The core's decisions for jobs of pods. */
#include "coordinator/core/pods/pods.h"
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/seats.h"
#include "tests/unit/support/pods.h"

#define FOUR_CORES "numa:1 core:4 pu:1"
#define FOUR_SMT_CORES "numa:1 core:4 pu:2"

static RwJob *submit_fixed(RwCore *core, uint32_t workers, uint32_t slots, const char *limits,
                           const char *launchers)
{
    g_autoptr(json_t) worker = test_pod(limits), launcher = test_pod(launchers);
    return test_submit_pods(core, &(RwShape){worker, launcher, .workers = workers, .slots = slots},
                            "");
}

static RwJob *submit_sized(RwCore *core, const char *options, const char *per_rank,
                           const char *launchers)
{
    g_autoptr(json_t) worker = test_pod(per_rank), launcher = test_pod(launchers);
    g_autoptr(json_t) amounts = rw_amounts_of_container(rw_pod_main(worker), "requests");
    return test_submit_pods(core, &(RwShape){worker, launcher, .slots = 1, .per_slots = amounts},
                            options);
}

static void assert_seats(const RwJob *job, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_assert_nonnull(rw_job_allocation(job));
    g_autoptr(GArray) seats = rw_seats_list(job);
    for (guint i = 0; i < seats->len; i++)
        rw_seat_describe(&g_array_index(seats, RwSeat, i),
                         g_string_append(text, i > 0 ? "; " : ""));
    g_assert_cmpstr(text->str, ==, expected);
}

static void assert_waits(RwCore *core, const RwJob *job, const char *words)
{
    rw_auto Rw__Job *shown = rw_core_describe(core, job, 1);
    g_assert_cmpint(shown->state, ==, RW__JOB__STATE__QUEUED);
    if (strstr(shown->reason, words) == NULL)
        g_assert_cmpstr(shown->reason, ==, words);
}

static void test_cores_follow_requests(void)
{
    static const struct {
        const char *topology, *limits;
        uint32_t slots;
        const char *seats;
    } cases[] = {
        {FOUR_CORES, "'cpu':2", 2, "ranks 0-1 on n1, CPUs 0 | 1"},
        {FOUR_CORES, "'cpu':4", 2, "ranks 0-1 on n1, CPUs 0-1 | 2-3"},
        {FOUR_CORES, "'cpu':'1500m'", 1, "rank 0 on n1, CPUs 0"},
        {FOUR_CORES, "'cpu':'500m'", 1, "rank 0 on n1, shared CPUs"},
        {FOUR_CORES, "", 8, "ranks 0-7 on n1, shared CPUs"},
        {FOUR_CORES, "'cpu':1", 2, "ranks 0-1 on n1, shared CPUs"},
        {FOUR_SMT_CORES, "'cpu':1", 1, "rank 0 on n1, shared CPUs"},
        {FOUR_SMT_CORES, "'cpu':4", 2, "ranks 0-1 on n1, CPUs 0-1 | 2-3"},
        {FOUR_SMT_CORES, "'cpu':4", 4, "ranks 0-3 on n1, CPUs 0 | 1 | 2 | 3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RwCore) core = test_core_new(cases[i].topology, 1);
        test_offer(core, "{}");
        RwJob *job = submit_fixed(core, 1, cases[i].slots, cases[i].limits, "");
        test_schedule(core, 1);
        assert_seats(job, cases[i].seats);
    }
}

static void test_a_worker_is_never_split(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 3);
    test_offer(core, "{}");
    RwJob *job = submit_fixed(core, 4, 3, "'cpu':3", "");
    test_schedule(core, 1);
    assert_waits(core, job,
                 "needs 4 workers, and there is room for 3: 3 nodes are short of cpu; "
                 "it would not fit even if no other job ran");
}

static void test_the_launcher_needs_room_too(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 2);
    test_offer(core, "{}");
    RwJob *all = submit_fixed(core, 2, 4, "'cpu':4", "'cpu':'100m'");
    RwJob *sized = submit_sized(core, "ranks=1..8 time=1h", "", "'cpu':'100m'");
    test_schedule(core, 1);
    assert_waits(core, all, "needs 2 workers");
    g_assert_cmpuint(sized->record->ranks, <=, 7);
    g_assert_nonnull(rw_seat_of_launcher(sized).share);
}

static void test_the_launcher_sits_where_it_costs_no_rank(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 2);
    test_offer(core, "{}");
    rw_node_offer(rw_cluster_find(rw_core_cluster(core), "n2"), "cpu", 3500);
    RwJob *job = submit_sized(core, "ranks=7", "", "'cpu':'500m'");
    test_schedule(core, 1);
    g_assert_cmpstr(rw_seat_of_launcher(job).share->node, ==, "n2");
    g_assert_cmpuint(rw_job_share_on(job, "n1")->ranks, ==, 4);
    g_assert_cmpuint(rw_job_share_on(job, "n2")->ranks, ==, 3);
}

static void test_a_plan_allows_for_other_pods(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_SMT_CORES, 2);
    test_offer(core, "{}");
    rw_node_offer(rw_cluster_find(rw_core_cluster(core), "n2"), "cpu", 3900);
    rw_auto Rw__Request *request = RW_NEW(request);
    request->min_ranks = 1;
    request->max_ranks = 8;
    rw_auto Rw__Plan *plan = rw_core_plan(core, "a", request, 1, NULL);
    g_assert_cmpuint(plan->ranks, ==, 5);

    g_autoptr(GError) error = NULL;
    request->min_ranks = 6;
    g_assert_null(rw_core_plan(core, "a", request, 1, &error));
    g_assert_cmpstr(error->message, ==,
                    "the job can never fit: it needs 6 cores, and the cluster has 5");
}

static void test_a_batch_is_sized_for_the_nodes_that_it_can_use(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 4);
    test_offer(core, "{}");
    rw_node_offer(rw_cluster_find(rw_core_cluster(core), "n1"), "gpu", 4000);
    RwJob *jobs[4];
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        jobs[i] = submit_sized(core, "ranks=1..4 time=1h batch=survey", "'gpu':1", "");
    test_schedule(core, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        g_assert_cmpuint(jobs[i]->record->ranks, ==, 1);
}

static RwJob *start_resizable(RwCore *core, const char *options)
{
    test_offer(core, "{'gpu':4}");
    RwJob *job = submit_sized(core, options, "'gpu':1", "'cpu':'500m'");
    test_schedule(core, 1);
    rw_core_hold(core, job, true, 1);
    return job;
}

static bool resize(RwCore *core, RwJob *job, uint32_t ranks)
{
    bool offered = rw_core_offer_resize(core, job, ranks, NULL, "test", 2, NULL);
    rw_core_confirm_resize(core, job, 0, 2);
    return offered;
}

static int64_t left_of(RwCore *core, const char *resource)
{
    int64_t left = 0;
    RW_EACH (RwNode, node, rw_core_cluster(core)->nodes)
        left += rw_pods_left(node, &node->free, resource);
    return left;
}

static void test_a_restart_gives_up_whole_workers(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 2);
    RwJob *job = start_resizable(core, "ranks=1..7 resizable=restart");
    static const uint32_t sizes[] = {1, 7, 2, 6};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_assert_true(resize(core, job, sizes[i]));
        g_autoptr(GArray) seats = rw_seats_list(job);
        g_assert_cmpint(left_of(core, "cpu"), ==, 7500 - 1000 * (int)sizes[i]);
        g_assert_cmpint(left_of(core, "gpu"), ==, 8 - (int)sizes[i]);
        g_assert_cmpint(left_of(core, "pods"), ==, 220 - 1 - (int)seats->len);
        g_assert_nonnull(rw_seat_of_launcher(job).share);
    }
}

static void test_workers_that_stay_change_only_their_cpus(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 2);
    RwJob *job = start_resizable(core, "ranks=1..6 resizable=memory");
    g_assert_cmpuint(job->record->ranks, ==, 6);
    g_assert_false(resize(core, job, 1));
    g_assert_true(resize(core, job, 2));
    g_assert_cmpuint(rw_job_share_on(job, "n1")->ranks, ==, 1);
    g_assert_cmpint(left_of(core, "cpu"), ==, 5500);
    g_assert_cmpint(left_of(core, "gpu"), ==, 2);
    g_assert_true(resize(core, job, 6));
    g_assert_cmpint(left_of(core, "cpu"), ==, 1500);
}

static void test_the_scheduler_makes_room_and_takes_it_back(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 2);
    test_offer(core, "{}");
    RwJob *job = submit_sized(core, "ranks=7..8 time=10h resizable=memory", "", "");
    test_schedule(core, 1);
    g_assert_cmpuint(job->record->ranks, ==, 8);

    RwJob *waiting = submit_fixed(core, 1, 1, "'cpu':1", "");
    test_schedule(core, 100);
    g_assert_nonnull(job->record->offer);
    rw_core_confirm_resize(core, job, 1, 101);
    test_schedule(core, 101);
    g_assert_cmpint(waiting->record->state, ==, RW__JOB__STATE__RUNNING);

    test_finish(core, waiting, 600);
    test_schedule(core, 600);
    rw_core_confirm_resize(core, job, 1, 601);
    g_assert_cmpuint(job->record->ranks, ==, 8);
}

static void test_devices_are_waited_for_and_reserved(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 1);
    test_offer(core, "{'gpu':2}");
    RwJob *running = submit_sized(core, "ranks=1 time=10m", "'gpu':1", "");
    test_schedule(core, 1);
    RwJob *wide = submit_sized(core, "ranks=2 time=10m", "'gpu':1", "");
    RwJob *long_one = submit_sized(core, "ranks=1 time=10h", "'gpu':1", "");
    RwJob *without = submit_sized(core, "ranks=1 time=10h", "", "");
    test_schedule(core, 2);
    assert_waits(core, wide, "1 node is short of gpu");
    assert_waits(core, long_one, "kept for job 2");
    g_assert_cmpint(without->record->state, ==, RW__JOB__STATE__RUNNING);

    test_finish(core, running, 3);
    test_schedule(core, 3);
    g_assert_cmpint(wide->record->state, ==, RW__JOB__STATE__RUNNING);
}

static void test_sharing_workers_spread_and_need_no_free_core(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 2);
    test_offer(core, "{}");
    RwJob *spread = submit_fixed(core, 2, 1, "", "");
    test_schedule(core, 1);
    assert_seats(spread, "rank 0 on n1, shared CPUs; rank 1 on n2, shared CPUs");
    submit_fixed(core, 2, 4, "'cpu':4", "");
    test_schedule(core, 1);
    RwJob *late = submit_fixed(core, 1, 1, "", "");
    test_schedule(core, 1);
    g_assert_cmpint(late->record->state, ==, RW__JOB__STATE__RUNNING);
}

static void test_jobs_that_cannot_start_block_nobody(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 1);
    test_offer(core, "{}");
    RwJob *stuck = NULL;
    for (int i = 0; i < 600; i++) {
        stuck = submit_fixed(core, 1, 1, i % 2 ? "'cpu':1" : "'cpu':1,'gpu':1", "");
        stuck->obstacle = i % 2 ? g_strdup("a quota") : NULL;
    }
    RwJob *job = submit_fixed(core, 4, 1, "'cpu':1", "");
    test_schedule(core, 1);
    assert_waits(core, stuck, "a quota");
    g_assert_cmpint(job->record->state, ==, RW__JOB__STATE__RUNNING);
}

static void test_a_node_can_leave(void)
{
    g_autoptr(RwCore) core = test_core_new(FOUR_CORES, 3);
    RwCluster *cluster = rw_core_cluster(core);
    test_offer(core, "{}");
    rw_cluster_forget(cluster, rw_cluster_find(cluster, "n1"));
    RwJob *job = submit_fixed(core, 2, 1, "'cpu':4", "");
    test_schedule(core, 1);
    assert_seats(job, "rank 0 on n2, CPUs 0-3; rank 1 on n3, CPUs 0-3");
    g_assert_cmpint(rw_cluster_cores(cluster), ==, 8);
}

/* As the pods would carry it through a lost database. */
static void assert_recoverable(const RwJob *job)
{
    g_autoptr(GArray) seats = rw_seats_list(job);
    g_autoptr(GPtrArray) pods = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    RwSeat launcher = rw_seat_of_launcher(job);
    g_array_append_val(seats, launcher);
    for (guint i = seats->len; i-- > 0;) {
        const RwSeat *seat = &g_array_index(seats, RwSeat, i);
        json_t *pod = test_pod("");
        rw_seat_assign(seat, job, "key", pod);
        g_assert_true(rw_seat_of_pod(job, pod).bindings == seat->bindings);
        g_ptr_array_add(pods, pod);
    }
    rw_auto Rw__Allocation *found = rw_seats_recover(pods, rw_job_request(job), "key", "");
    g_autoptr(json_t) before = rw_json_from_message(rw_job_allocation(job));
    g_autoptr(json_t) after = rw_json_from_message(found);
    g_assert_true(json_equal(before, after));
    g_assert_null(rw_seats_recover(pods, rw_job_request(job), "another key", ""));
    g_assert_null(rw_seats_recover(pods, rw_job_request(job), "key", "another/job/uid"));

    g_ptr_array_set_size(pods, 1);
    rw_auto Rw__Allocation *partial = rw_seats_recover(pods, rw_job_request(job), "key", "");
    g_assert_true((partial != NULL) == (launcher.share->ranks == job->record->ranks));
}

static void assert_nothing_is_overdrawn(const RwCluster *cluster)
{
    RW_EACH (RwNode, node, cluster->nodes) {
        g_autoptr(RwCpuSet) held = rw_cpuset_new();
        RW_EACH (RwJob, job, node->jobs) {
            RW_EACH_FIELD (Rw__Binding, binding, rw_job_share_on(job, node->name), bindings) {
                g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(binding->cpus, NULL);
                g_assert_false(hwloc_bitmap_intersects(held, cpus));
                hwloc_bitmap_or(held, held, cpus);
            }
        }
        int64_t requested = -node->free.named[rw_node_find_offer(node, "cpu")];
        g_assert_cmpint(1000L * hwloc_bitmap_weight(held), <=, requested);
        for (int i = 0; i < RW_MAX_NAMED; i++)
            g_assert_cmpint(node->offers[i].amount + node->free.named[i], >=, 0);
    }
}

static void submit_random(RwCore *core, GRand *random)
{
    const char *device = g_rand_boolean(random) ? "'gpu':1" : "'gpu':0";
    const char *launcher = g_rand_boolean(random) ? "'cpu':'700m'" : "";
    g_autofree char *limits =
        g_strdup_printf("'cpu':'%dm',%s", g_rand_int_range(random, 0, 9) * 500, device);
    g_autofree char *range = g_strdup_printf("ranks=1..%d", g_rand_int_range(random, 1, 20));
    if (g_rand_boolean(random))
        submit_fixed(core, g_rand_int_range(random, 1, 5), g_rand_int_range(random, 1, 4), limits,
                     launcher);
    else
        submit_sized(core, range, device, launcher);
}

static void test_random_jobs_all_run_within_what_is_offered(void)
{
    for (guint32 seed = 1; seed <= 20; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RwCore) core =
            test_core_new(seed % 2 ? "numa:2 core:4 pu:2" : "numa:2 core:5 pu:1", 3);
        const GPtrArray *holders = rw_core_cluster(core)->holders;
        test_offer(core, "{'gpu':3}");
        for (int i = 0; i < 30; i++)
            submit_random(core, random);
        for (int now = 1; rw_core_count(core) > 0; now++) {
            test_schedule(core, now);
            assert_nothing_is_overdrawn(rw_core_cluster(core));
            g_assert_cmpuint(holders->len, >, 0);
            RwJob *job = holders->pdata[g_rand_int_range(random, 0, (int)holders->len)];
            assert_recoverable(job);
            test_finish(core, job, now + 1);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pods/cores-follow-requests", test_cores_follow_requests);
    g_test_add_func("/pods/whole-workers", test_a_worker_is_never_split);
    g_test_add_func("/pods/launcher-needs-room", test_the_launcher_needs_room_too);
    g_test_add_func("/pods/launcher-seat", test_the_launcher_sits_where_it_costs_no_rank);
    g_test_add_func("/pods/batch", test_a_batch_is_sized_for_the_nodes_that_it_can_use);
    g_test_add_func("/pods/resize-by-restart", test_a_restart_gives_up_whole_workers);
    g_test_add_func("/pods/resize-in-memory", test_workers_that_stay_change_only_their_cpus);
    g_test_add_func("/pods/resize-unasked", test_the_scheduler_makes_room_and_takes_it_back);
    g_test_add_func("/pods/devices", test_devices_are_waited_for_and_reserved);
    g_test_add_func("/pods/sharing", test_sharing_workers_spread_and_need_no_free_core);
    g_test_add_func("/pods/stuck", test_jobs_that_cannot_start_block_nobody);
    g_test_add_func("/pods/node-leaves", test_a_node_can_leave);
    g_test_add_func("/pods/random", test_random_jobs_all_run_within_what_is_offered);
    g_test_add_func("/pods/plan", test_a_plan_allows_for_other_pods);
    return g_test_run();
}
