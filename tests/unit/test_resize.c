#include "coordinator/core/resize/resize.h"
#include "tests/unit/support/core.h"

static RwJob *start(RwCore *core, const char *options, double now)
{
    RwJob *job = test_submit(core, options, now);
    test_schedule(core, now);
    if (job->record->state == RW__JOB__STATE__RUNNING)
        rw_core_hold(core, job, true, now);
    return job;
}

static void resize(RwCore *core, RwJob *job, uint32_t ranks, double pause, double now)
{
    if (ranks != job->record->ranks)
        g_assert_true(rw_core_offer_resize(core, job, ranks, NULL, "test", now, NULL));
    rw_core_confirm_resize(core, job, pause, now);
}

static void test_cores_return_with_the_answer(void)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 2);
    const RwCluster *cluster = rw_core_cluster(core);
    RwJob *job = start(core, "ranks=1..8 resizable=memory", 1);
    resize(core, job, 6, 0, 1);

    g_assert_true(rw_core_offer_resize(core, job, 8, NULL, "test", 2, NULL));
    g_assert_cmpint(rw_cluster_free_cores(cluster), ==, 0);
    g_assert_cmpuint(job->record->ranks, ==, 6);
    g_assert_false(rw_core_offer_resize(core, job, 2, NULL, "test", 2, NULL));
    rw_core_abandon_resize(core, job, "no answer", 3);
    g_assert_cmpint(rw_cluster_free_cores(cluster), ==, 2);

    g_assert_true(rw_core_offer_resize(core, job, 4, NULL, "test", 4, NULL));
    g_assert_cmpint(rw_cluster_free_cores(cluster), ==, 2);
    rw_core_confirm_resize(core, job, 1, 5);
    g_assert_cmpint(rw_cluster_free_cores(cluster), ==, 4);
    g_assert_cmpuint(rw_job_allocation(job)->n_shares, ==, 1);
}

static void test_time_limit_follows_the_size(void)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 1);
    RwJob *job = start(core, "ranks=1..4 time=100s resizable=restart", 1000);
    resize(core, job, 4, 0, 1000);
    g_assert_cmpfloat_with_epsilon(job->record->time_limit, 100, 0.1);
    resize(core, job, 2, 10, 1050); /* 40 s of work, and 60 s left at four ranks */
    g_assert_cmpfloat_with_epsilon(job->record->time_limit, 50 + 120, 0.1);
    resize(core, job, 4, 0, 1070);
    g_assert_cmpfloat_with_epsilon(job->record->time_limit, 70 + 50, 0.1);
}

static void test_fixed_memory_counts_once(void)
{
    g_autoptr(RwCore) core = test_core_new("numa:1(memory=8GiB) core:4 pu:1", 1);
    RwJob *other = start(core, "ranks=3", 1);
    RwJob *job = test_submit_and_schedule(core, "ranks=1..4 memory=6G resizable=memory", 1);
    test_finish_and_schedule(core, other, 10);
    g_assert_nonnull(job->record->offer);
    rw_core_confirm_resize(core, job, 1, 11);
    g_assert_cmpuint(job->record->ranks, ==, 4);

    test_submit_and_schedule(core, "ranks=1 memory=4G", 20);
    g_assert_null(job->record->offer);
}

static void add_cpus(RwCpuSet *taken, const Rw__Share *share)
{
    g_autoptr(RwCpuSet) whole = rw_cpuset_parse(share->cpus, NULL), parts = rw_cpuset_new();
    RW_EACH_FIELD (Rw__Binding, binding, share, bindings) {
        g_autoptr(RwCpuSet) own = rw_cpuset_parse(binding->cpus, NULL);
        g_assert_false(hwloc_bitmap_intersects(own, taken));
        hwloc_bitmap_or(taken, taken, own);
        hwloc_bitmap_or(parts, parts, own);
    }
    g_assert_true(hwloc_bitmap_isequal(whole, parts));
}

static void check_node(const RwNode *node)
{
    g_autoptr(RwCpuSet) taken = rw_cpuset_new();
    RwRoom left = node->capacity;
    RW_EACH (RwJob, job, node->jobs) {
        add_cpus(taken, rw_job_share_on(job, node->name));
        rw_room_add(&left, rw_room_of(node, rw_job_share_on(job, node->name)), -1);
    }
    g_assert_cmpint(left.cores, ==, node->free.cores);
    g_assert_cmpint(left.memory, ==, node->free.memory);
}

/* Both allocations must lie within what the job holds, and number their ranks without a gap. */
static void check_allocation(const RwJob *job, const Rw__Allocation *allocation)
{
    g_autoptr(RwCpuSet) ranks = rw_cpuset_new();
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL);
        g_autoptr(RwCpuSet) held = rw_cpuset_parse(rw_job_share_on(job, share->node)->cpus, NULL);
        g_assert_true(hwloc_bitmap_isincluded(cpus, held));
        RW_EACH_FIELD (Rw__Binding, binding, share, bindings)
            hwloc_bitmap_set(ranks, binding->rank);
    }
    g_assert_cmpint(hwloc_bitmap_weight(ranks), ==, allocation->ranks);
    g_assert_cmpint(hwloc_bitmap_last(ranks), ==, allocation->ranks - 1);
}

static void disturb(RwCore *core, GRand *dice, double now)
{
    const GPtrArray *holders = rw_core_cluster(core)->holders;
    int roll = g_rand_int_range(dice, 0, 10);
    if (holders->len == 0 || (roll == 0 && !rw_core_has_queue(core))) {
        start(core,
              g_rand_boolean(dice) ? "ranks=1..12 resizable=memory memory-per-rank=1M"
                                   : "ranks=1..6 resizable=restart cores-per-rank=2",
              now);
        return;
    }
    RwJob *job = holders->pdata[g_rand_int_range(dice, 0, (int)holders->len)];
    if (roll == 1)
        test_finish(core, job, now);
    else if (roll == 2)
        rw_core_abandon_resize(core, job, "no answer", now);
    else if (roll < 6)
        rw_core_confirm_resize(core, job, 1, now);
    else
        rw_core_offer_resize(core, job, g_rand_int_range(dice, 0, 14), NULL, "test", now, NULL);
    test_schedule(core, now);
}

static void test_no_core_is_held_twice(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(7);
    g_autoptr(RwCore) core = test_core_new("package:2 numa:1 core:4 pu:2", 3);
    const RwCluster *cluster = rw_core_cluster(core);
    int offers = 0;
    for (int step = 1; step <= 3000; step++) {
        disturb(core, dice, step);
        RW_EACH (RwNode, node, cluster->nodes)
            check_node(node);
        RW_EACH (RwJob, job, cluster->holders) {
            check_allocation(job, rw_record_allocation(job->record));
            check_allocation(job, job->record->offer ?: rw_job_allocation(job));
            offers += job->record->offer != NULL;
        }
    }
    g_assert_cmpint(offers, >, 300);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/resize/cores-return-with-the-answer", test_cores_return_with_the_answer);
    g_test_add_func("/resize/time-limit-follows-the-size", test_time_limit_follows_the_size);
    g_test_add_func("/resize/fixed-memory-counts-once", test_fixed_memory_counts_once);
    g_test_add_func("/resize/no-core-is-held-twice", test_no_core_is_held_twice);
    return g_test_run();
}
