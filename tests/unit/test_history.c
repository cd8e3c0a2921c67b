#include <math.h>

#include "coordinator/engine/history.h"
#include "tests/unit/support/core.h"

enum {
    DAY = 24 * 3600
};

static void test_bounded_and_in_order(void)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 2);
    g_autoptr(RwHistory) history = rw_history_new();
    for (int step = 1; step <= 3 * DAY / RW_HISTORY_STEP_SECONDS; step++) {
        double now = step * RW_HISTORY_STEP_SECONDS;
        rw_history_record(history, core, now);
        if (step % 97 != 0)
            continue;
        rw_auto Rw__History *read = rw_history_read(history, "n1");
        g_assert_cmpuint(read->n_time, <=, 360 + 288);
        g_assert_cmpfloat(read->time[0], <=, MAX(now - DAY, 0) + 300);
        g_assert_cmpfloat(read->time[read->n_time - 1], ==, now);
        for (size_t i = 1; i < read->n_time; i++)
            g_assert_cmpfloat(read->time[i - 1], <, read->time[i]);
    }
}

static void test_means_leave_out_what_is_absent(void)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 2);
    g_autoptr(RwHistory) history = rw_history_new();
    RwNode *node = rw_cluster_find(rw_core_cluster(core), "n1");
    for (int step = 1; step <= 500; step++) {
        node->online = step % 2 == 0;
        rw_history_record(history, core, step * RW_HISTORY_STEP_SECONDS);
    }
    rw_auto Rw__History *one = rw_history_read(history, "n1");
    rw_auto Rw__History *all = rw_history_read(history, "");
    g_assert_cmpfloat(one->cores[0], ==, 4);
    g_assert_cmpfloat(all->cores[0], ==, 6);
    g_assert_true(isnan(one->cores[one->n_time - 2]));
    g_assert_true(isnan(all->bandwidth_gbs[0]));
}

static void test_a_node_that_comes_late(void)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 1);
    g_autoptr(RwHistory) history = rw_history_new();
    RwCluster *cluster = rw_core_cluster(core);
    RwNode *late = NULL;
    for (int step = 1; step <= 1000; step++) {
        if (step == 111)
            late = rw_cluster_join(cluster, "late", rw_cluster_find(cluster, "n1")->machine, NULL);
        if (step == 116 || step == 900)
            late->free.cores -= 2;
        rw_history_record(history, core, step);
    }
    rw_auto Rw__History *read = rw_history_read(history, "late");
    g_assert_cmpuint(read->n_time, ==, 9 + 360);
    g_assert_cmpfloat(read->time[0], ==, 120);
    g_assert_cmpfloat(read->held_cores[0], ==, 1);
    for (size_t i = 1; i < read->n_time; i++) {
        g_assert_cmpfloat(read->held_cores[i], ==, read->time[i] < 900 ? 2 : 4);
        g_assert_cmpfloat(read->cores[i], ==, 4);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/history/bounded-and-in-order", test_bounded_and_in_order);
    g_test_add_func("/history/means-leave-out-what-is-absent", test_means_leave_out_what_is_absent);
    g_test_add_func("/history/late-node", test_a_node_that_comes_late);
    return g_test_run();
}
