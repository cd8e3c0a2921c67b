/* What only a large cluster or a long queue brings out. */
#include "coordinator/core/policy/forecast.h"
#include "coordinator/engine/catalogue.h"
#include "tests/unit/support/core.h"

#define MACHINE "package:2 numa:1 core:4 pu:1"

static RwNode *node_at(RwCore *core, guint index)
{
    return rw_core_cluster(core)->nodes->pdata[index];
}

static int schedule_fully(RwCore *core)
{
    int passes = 1;
    while (rw_core_schedule(core, 1))
        passes++;
    return passes;
}

static void test_a_fill_takes_several_passes_and_packs_tightly(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 300);
    for (int i = 0; i < 400; i++)
        test_submit(core, "ranks=4", 1);
    g_assert_cmpint(schedule_fully(core), >, 1);
    g_assert_false(rw_core_has_queue(core));
    int untouched = 0;
    RW_EACH (RwNode, node, rw_core_cluster(core)->nodes)
        untouched += node->jobs->len == 0;
    g_assert_cmpint(untouched, ==, 100);
}

static void test_a_shortlist_keeps_a_job_under_one_switch(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 400);
    RW_EACH (RwNode, node, rw_core_cluster(core)->nodes) {
        g_autofree char *name = g_strdup_printf("switch-%u", node->index % 40);
        node->network_switch = g_intern_string(name);
    }
    RwJob *job = test_submit(core, "ranks=80", 1);
    schedule_fully(core);
    const Rw__Allocation *allocation = rw_job_allocation(job);
    const RwCluster *cluster = rw_core_cluster(core);
    g_assert_cmpuint(allocation->n_shares, ==, 10);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares)
        g_assert_true(rw_cluster_find(cluster, share->node)->network_switch ==
                      rw_cluster_find(cluster, allocation->shares[0]->node)->network_switch);
}

static void test_stuck_jobs_are_walked_past_until_a_node_opens(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 100);
    RwJob *first = test_submit(core, "ranks=800 time=1m", 1);
    for (int i = 0; i < RW_FORECAST_JOBS + 50; i++)
        test_submit(core, "ranks=800 time=1m", 1);
    RwJob *last = test_submit(core, "ranks=800 time=1m", 1);
    RwJob *small = test_submit(core, "ranks=8 time=1000h", 1);
    node_at(core, 0)->online = false;
    g_assert_cmpint(schedule_fully(core), >, 1);
    g_assert_cmpint(small->record->state, ==, RW__JOB__STATE__STARTING);
    g_assert_cmpint(schedule_fully(core), ==, 1);

    rw_core_requeue(core, small, "", 1);
    node_at(core, 0)->online = true;
    schedule_fully(core);
    g_assert_cmpint(first->record->state, ==, RW__JOB__STATE__STARTING);
    /* It lies beyond the forecast, behind jobs that each take the whole cluster for a minute. */
    rw_auto Rw__Job *shown = rw_core_describe_in_list(core, last, 1);
    g_assert_cmpfloat_with_epsilon(shown->estimated_start_time / 60, RW_FORECAST_JOBS + 51, 5);
}

static RwMachine *find(RwCatalogue *catalogue, const char *description, const char *host)
{
    g_autoptr(RwTopology) topology = rw_topology_from_synthetic(description, NULL);
    hwloc_obj_add_info(hwloc_get_root_obj(topology), "HostName", host);
    g_autofree char *xml = rw_topology_to_xml(topology, NULL);
    return rw_catalogue_find(catalogue, xml, NULL);
}

static void test_only_like_nodes_share_a_machine(void)
{
    g_autoptr(RwCatalogue) catalogue = rw_catalogue_new();
    g_autoptr(RwMachine) one = find(catalogue, "[numa(memory=8000000000)] core:4 pu:1", "a");
    g_autoptr(RwMachine) like = find(catalogue, "[numa(memory=8000409600)] core:4 pu:1", "b");
    g_autoptr(RwMachine) smaller = find(catalogue, "[numa(memory=7000000000)] core:4 pu:1", "a");
    g_autoptr(RwMachine) other = find(catalogue, "[numa(memory=8000000000)] core:2 pu:2", "a");
    g_assert_true(one == like && one != smaller && one != other);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/scale/fill", test_a_fill_takes_several_passes_and_packs_tightly);
    g_test_add_func("/scale/shortlist", test_a_shortlist_keeps_a_job_under_one_switch);
    g_test_add_func("/scale/stuck", test_stuck_jobs_are_walked_past_until_a_node_opens);
    g_test_add_func("/scale/catalogue", test_only_like_nodes_share_a_machine);
    return g_test_run();
}
