#include "coordinator/core/cluster/surveyor.h"
#include "tests/unit/support/core.h"

typedef struct {
    RwCore *core;
    RwCluster *cluster;
    RwSurveyor *surveyor;
    int *sites; /* where each node really is */
} World;

static World world_new(int count)
{
    World world = {test_core_new("core:1 pu:1", count), .sites = g_new0(int, count)};
    world.cluster = rw_core_cluster(world.core);
    world.surveyor = rw_surveyor_new(world.cluster);
    RW_EACH (RwNode, node, world.cluster->nodes) {
        node->survey = RW_NEW(survey);
        node->survey->hardware = RW_NEW(hardware);
        rw_set_string(&node->survey->hardware->kind, "usual");
        rw_set_printf(&node->survey->probe_address, "%s:1", node->name);
    }
    return world;
}

static void world_clear(World *world)
{
    rw_surveyor_free(world->surveyor);
    rw_core_free(world->core);
    g_free(world->sites);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

static RwNode *node_at(const World *world, int index)
{
    return world->cluster->nodes->pdata[index];
}

static const Rw__Briefing *briefing_at(const World *world, int index)
{
    return rw_surveyor_briefing(world->surveyor, node_at(world, index));
}

static double true_milliseconds(const World *world, const RwNode *a, const RwNode *b)
{
    return 0.1 + 3 * abs(world->sites[a->index] - world->sites[b->index]);
}

static void probe(const World *world, RwNode *node)
{
    while (node->survey->n_latencies > 0)
        rw_message_free(node->survey->latencies[--node->survey->n_latencies]);
    RW_EACH_FIELD (Rw__Briefing__Peer, peer, briefing_at(world, (int)node->index), peers) {
        Rw__Latency *latency = RW_NEW(latency);
        rw_set_string(&latency->node, peer->node);
        latency->round_trip_seconds =
            true_milliseconds(world, node, rw_cluster_find(world->cluster, peer->node)) / 1000;
        RW_APPEND(node->survey, latencies, latency);
    }
}

static guint review(const World *world)
{
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    rw_surveyor_review(world->surveyor, changed);
    return g_hash_table_size(changed);
}

static void settle(const World *world)
{
    for (int rounds = 0, calm = 0; calm < 2; rounds++) {
        g_assert_cmpint(rounds, <, 100);
        calm = review(world) == 0 ? calm + 1 : 0;
        RW_EACH (RwNode, node, world->cluster->nodes)
            if (node->online)
                probe(world, node);
    }
}

static void assert_zones_are_sites(const World *world)
{
    RW_EACH (RwNode, a, world->cluster->nodes) {
        RW_EACH (RwNode, b, world->cluster->nodes) {
            if (!a->online || !b->online)
                continue;
            bool together = world->sites[a->index] == world->sites[b->index];
            g_assert_cmpint(a->zone == b->zone, ==, together);
            g_assert_cmpfloat_with_epsilon(
                rw_network_latency(world->cluster->network, a->zone, b->zone),
                together ? 0 : true_milliseconds(world, a, b), 1e-6);
        }
    }
}

static void test_zones_are_found(void)
{
    for (guint seed = 0; seed < 60; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        int count = g_rand_int_range(dice, 1, 60), sites = g_rand_int_range(dice, 1, 7);
        double labelled = seed % 3 / 2.0;
        g_auto(World) world = world_new(count);
        RW_EACH (RwNode, node, world.cluster->nodes) {
            world.sites[node->index] = g_rand_int_range(dice, 0, sites);
            g_autofree char *label = g_strdup_printf("site-%d", world.sites[node->index]);
            node->zone = g_rand_double(dice) < labelled ? g_intern_string(label) : NULL;
        }
        settle(&world);
        assert_zones_are_sites(&world);

        RW_EACH (RwNode, node, world.cluster->nodes)
            node->online = node->index % 3 != 0;
        settle(&world);
        assert_zones_are_sites(&world);
    }
}

static void test_cost_is_linear(void)
{
    g_auto(World) world = world_new(500);
    for (int i = 0; i < 500; i++)
        world.sites[i] = i; /* the worst case: every node is far from every other */
    settle(&world);
    for (int i = 0; i < 500; i++)
        g_assert_cmpuint(briefing_at(&world, i)->n_peers, <=, RW_MAX_LANDMARKS);
}

static void test_no_zone_without_an_answer(void)
{
    g_auto(World) world = world_new(3);
    g_assert_cmpuint(review(&world), ==, 2);
    g_assert_cmpuint(review(&world), ==, 0);
    RW_EACH (RwNode, node, world.cluster->nodes)
        g_assert_null(node->zone);
}

/* Such as "-t-c": whose turn it is, and who is given a calibration. */
static const char *review_calibrations(const World *world)
{
    char marks[] = "----";
    review(world);
    for (int i = 0; i < 4; i++) {
        if (node_at(world, i)->online && briefing_at(world, i)->may_calibrate)
            marks[i] = 't';
        else if (briefing_at(world, i)->calibration != NULL)
            marks[i] = 'c';
    }
    return g_intern_string(marks);
}

static void test_one_node_of_a_kind_calibrates(void)
{
    g_auto(World) world = world_new(4);
    rw_set_string(&node_at(&world, 3)->survey->hardware->kind, "other");
    g_assert_cmpstr(review_calibrations(&world), ==, "----");
    for (int i = 1; i < 4; i++)
        node_at(&world, i)->survey->wants_to_calibrate = true;
    g_assert_cmpstr(review_calibrations(&world), ==, "-t-t");
    node_at(&world, 0)->survey->wants_to_calibrate = true;
    g_assert_cmpstr(review_calibrations(&world), ==, "-t-t");
    node_at(&world, 1)->online = false;
    g_assert_cmpstr(review_calibrations(&world), ==, "t--t");

    node_at(&world, 0)->survey->calibration = RW_NEW(calibration);
    rw_set_string(&node_at(&world, 0)->survey->calibration->kind, "usual");
    g_assert_cmpstr(review_calibrations(&world), ==, "--ct");
    node_at(&world, 0)->online = false;
    node_at(&world, 1)->online = true;
    g_assert_cmpstr(review_calibrations(&world), ==, "-cct");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/surveyor/zones-are-found", test_zones_are_found);
    g_test_add_func("/surveyor/cost-is-linear", test_cost_is_linear);
    g_test_add_func("/surveyor/no-zone-without-an-answer", test_no_zone_without_an_answer);
    g_test_add_func("/surveyor/one-node-of-a-kind-calibrates", test_one_node_of_a_kind_calibrates);
    return g_test_run();
}
