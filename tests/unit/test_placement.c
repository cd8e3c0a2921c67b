/* Placement among jobs that come and go. What needs no history is tested through `plan`. */
#include <math.h>

#include "common/traffic.h"
#include "coordinator/core/place/fewest.h"
#include "coordinator/core/place/gauges.h"
#include "tests/unit/support/core.h"

#define TWO_SOCKETS "package:2 numa:1 core:8 pu:1"

enum {
    BINS = 9
};

static double apart(uint32_t a, uint32_t b, const void *data)
{
    const double *places = data;
    return fabs(places[a] - places[b]);
}

/* The size of a set, then its penalties; INFINITY if it holds too little. */
static double rank_set(const RwBin *bins, const double *places, uint32_t set, uint32_t wanted)
{
    double rank = 0, room = 0;
    for (uint32_t a = 0; a < BINS; a++) {
        if (!(set >> a & 1))
            continue;
        room += bins[a].room;
        rank += 1000 + bins[a].penalty;
        for (uint32_t b = 0; b < a; b++)
            rank += set >> b & 1 ? apart(a, b, places) : 0;
    }
    return room >= wanted ? rank : INFINITY;
}

static void test_fewest_matches_brute_force(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        RwBin bins[BINS];
        double places[BINS], best = INFINITY;
        uint32_t wanted = g_rand_int_range(random, 1, 45), set = 0, taken = 0;
        for (int i = 0; i < BINS; i++) {
            bins[i] = (RwBin){g_rand_int_range(random, 0, 9), .penalty = g_rand_double(random)};
            places[i] = g_rand_double(random);
        }
        for (uint32_t other = 0; other < 1 << BINS; other++)
            best = MIN(best, rank_set(bins, places, other, wanted));
        g_assert_cmpint(rw_fewest(bins, BINS, wanted, apart, places), ==, isfinite(best) != 0);
        if (!isfinite(best))
            continue;
        for (int i = 0; i < BINS; i++) {
            g_assert_cmpuint(bins[i].taken, <=, bins[i].room);
            set |= (uint32_t)(bins[i].taken > 0) << i;
            taken += bins[i].taken;
        }
        g_assert_cmpuint(taken, ==, wanted);
        g_assert_cmpfloat_with_epsilon(rank_set(bins, places, set, wanted), best, 1e-5);
    }
}

static void assert_share_is_valid(const Rw__Share *share, const RwNode *node, uint32_t width,
                                  RwCpuSet *held, RwCpuSet *ranks)
{
    g_autoptr(RwCpuSet) all = rw_cpuset_new();
    RW_EACH_FIELD (Rw__Binding, binding, share, bindings) {
        g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(binding->cpus, NULL);
        g_autoptr(RwCpuSet) cores = rw_machine_cores_of(node->machine, cpus);
        g_autofree char *whole = rw_machine_format_cpus(node->machine, cores);
        g_assert_cmpstr(binding->cpus, ==, whole);
        g_assert_cmpint(hwloc_bitmap_weight(cores), ==, (int)width);
        g_assert_false(hwloc_bitmap_intersects(cores, held));
        hwloc_bitmap_or(held, held, cores);
        hwloc_bitmap_or(all, all, cpus);
        hwloc_bitmap_set(ranks, binding->rank);
    }
    g_autofree char *cpus = rw_cpuset_format(all);
    g_assert_cmpstr(share->cpus, ==, cpus);
}

static void assert_cluster_is_valid(const RwCluster *cluster)
{
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func((GDestroyNotify)hwloc_bitmap_free);
    RW_EACH (RwNode, node, cluster->nodes) {
        g_ptr_array_add(held, rw_cpuset_new());
        g_assert_cmpint(node->free.memory, >=, 0);
    }
    RW_EACH (RwJob, job, cluster->holders) {
        const Rw__Allocation *allocation = rw_job_allocation(job);
        g_autoptr(RwCpuSet) ranks = rw_cpuset_new();
        RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
            const RwNode *node = rw_cluster_find(cluster, share->node);
            assert_share_is_valid(share, node, rw_job_request(job)->cores_per_rank,
                                  held->pdata[node->index], ranks);
        }
        g_assert_cmpint(hwloc_bitmap_weight(ranks), ==, (int)allocation->ranks);
        g_assert_cmpint(hwloc_bitmap_last(ranks), ==, (int)allocation->ranks - 1);
        g_assert_true(allocation->slowdown > 0 && isfinite(allocation->slowdown));
    }
}

static Rw__RecordedTraffic *random_traffic(GRand *random, uint32_t ranks)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < ranks * ranks; i++)
        g_string_append_printf(text, "%d%c", MAX(g_rand_int_range(random, -400, 100), 0),
                               (i + 1) % ranks == 0 ? '\n' : ',');
    return rw_traffic_parse(text->str, NULL);
}

static void submit_at_random(RwCore *core, GRand *random, double now)
{
    int width = g_rand_boolean(random) ? 1 : g_rand_int_range(random, 2, 6);
    int ranks = g_rand_int_range(random, 1, 40 / width);
    static const char *const extras[] = {
        "near=gpu", "layout=spread",        "layout=pack",
        "near=any", "memory-per-rank=300M", "bandwidth-per-rank=12"};
    g_autofree char *options = g_strdup_printf(
        "ranks=%d cores-per-rank=%d app=a%d %s", ranks, width, g_rand_int_range(random, 0, 5),
        extras[g_rand_int_range(random, 0, G_N_ELEMENTS(extras))]);
    RwJob *job = test_submit(core, options, now);
    if (g_rand_int_range(random, 0, 4) == 0)
        job->record->request->traffic = random_traffic(random, ranks);
}

static void load_at_random(RwNode *node, GRand *random, double now)
{
    rw_auto Rw__Sample *sample = RW_NEW(sample);
    sample->time = now;
    for (uint32_t core = 0; core < node->machine->n_cores; core++) {
        RW_APPEND(sample, cores, RW_NEW(sample__core));
        sample->cores[core]->others = (float)pow(g_rand_double(random), 6);
    }
    rw_node_observe(node, sample);
}

static void test_allocations_stay_valid(gconstpointer topology)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(g_str_hash(topology));
    g_autoptr(RwCore) core = test_core_new(topology, 4);
    RwCluster *cluster = rw_core_cluster(core);
    RW_EACH (RwNode, node, cluster->nodes)
        node->zone = g_intern_string(node->index < 2 ? "a" : node->index == 2 ? "b" : "c");
    for (int step = 1; step <= 200; step++) {
        double now = 40.0 * step;
        load_at_random(cluster->nodes->pdata[step % 4], random, now);
        submit_at_random(core, random, now);
        while (rw_core_has_queue(core)) {
            test_schedule(core, now);
            assert_cluster_is_valid(cluster);
            if (rw_core_has_queue(core))
                test_finish(core,
                            cluster->holders->pdata[g_rand_int(random) % cluster->holders->len],
                            now += 1);
        }
    }
}

static RwJob *start(RwCore *core, const char *options, double now)
{
    RwJob *job = test_submit(core, options, now);
    test_schedule(core, now);
    return job;
}

static const Rw__Share *share_of(const RwJob *job)
{
    g_assert_cmpuint(rw_job_allocation(job)->n_shares, ==, 1);
    return rw_job_allocation(job)->shares[0];
}

static void test_small_jobs_keep_large_holes_whole(void)
{
    g_autoptr(RwCore) core = test_core_new(TWO_SOCKETS, 2);
    for (int i = 0; i < 4; i++) {
        const Rw__Share *share = share_of(start(core, "ranks=2", 1));
        g_assert_cmpstr(share->node, ==, "n1");
        g_assert_cmpstr(share->mems, ==, "0");
    }
}

static void test_hungry_jobs_avoid_each_other(void)
{
    g_autoptr(RwCore) core = test_core_new(TWO_SOCKETS, 1);
    g_assert_cmpstr(share_of(start(core, "ranks=3 bandwidth-per-rank=9", 1))->mems, ==, "0");
    g_assert_cmpstr(share_of(start(core, "ranks=3 bandwidth-per-rank=9", 1))->mems, ==, "1");
}

static void test_a_light_job_goes_first_beside_a_hungry_one(void)
{
    g_autoptr(RwCore) core = test_core_new(TWO_SOCKETS, 1);
    g_assert_cmpstr(share_of(start(core, "ranks=8 bandwidth-per-rank=9", 1))->mems, ==, "0-1");
    RwJob *hungry = test_submit(core, "ranks=8 bandwidth-per-rank=9", 2);
    RwJob *light = start(core, "ranks=8 bandwidth-per-rank=0.1", 2);
    g_assert_cmpint(light->record->state, ==, RW__JOB__STATE__RUNNING);
    g_assert_cmpint(hungry->record->state, ==, RW__JOB__STATE__QUEUED);
}

static void test_the_time_limit_allows_for_contention(void)
{
    g_autoptr(RwCore) core = test_core_new(TWO_SOCKETS, 1);
    start(core, "ranks=8 bandwidth-per-rank=12", 1);
    RwJob *job = start(core, "ranks=8 bandwidth-per-rank=3 time=100s", 1);
    g_assert_cmpfloat(rw_job_slowdown(job), >, 1.2);
    g_assert_cmpfloat_with_epsilon(job->record->time_limit, 100 * rw_job_slowdown(job), 1e-6);
}

/* Runs an app five times, and returns whether a sixth run is spread. */
static bool ends_up_spread(double packed_seconds, double spread_seconds)
{
    g_autoptr(RwCore) core = test_core_new(TWO_SOCKETS, 1);
    int spread_runs = 0;
    for (int run = 1; run <= 5; run++) {
        RwJob *job = start(core, "ranks=8 app=a", 1000 * run);
        bool spread = rw_share_cores_in(share_of(job), 0) == 4;
        g_assert_false(spread && run == 1);
        spread_runs += spread;
        test_finish(core, job, 1000 * run + (spread ? spread_seconds : packed_seconds));
    }
    g_assert_cmpint(spread_runs, >=, 2);
    return rw_share_cores_in(share_of(start(core, "ranks=8 app=a", 9000)), 0) == 4;
}

static void test_trials_tell_whether_to_spread(void)
{
    g_assert_true(ends_up_spread(100, 60));
    g_assert_false(ends_up_spread(100, 110));
}

static void test_counters_tell_without_a_trial(void)
{
    for (int hungry = 0; hungry <= 1; hungry++) {
        g_autoptr(RwCore) core = test_core_new(TWO_SOCKETS, 1);
        RwJob *job = start(core, "ranks=8 app=a", 1);
        rw_auto Rw__Sample *sample = RW_NEW(sample);
        for (int i = 0; i < 16; i++)
            RW_APPEND(sample, cores, RW_NEW(sample__core));
        sample->readings = RW_NEW(readings);
        RW_APPEND(sample->readings, bandwidth, RW_NEW(readings__bandwidth));
        sample->readings->bandwidth[0]->own_gbs = hungry ? 31 : 2;
        rw_node_observe(rw_core_cluster(core)->nodes->pdata[0], sample);
        test_finish(core, job, 100);
        sample->readings->bandwidth[0]->own_gbs = 0;
        rw_node_observe(rw_core_cluster(core)->nodes->pdata[0], sample);

        const Rw__Score *score = rw_job_allocation(start(core, "ranks=8 app=a", 200))->score;
        g_assert_cmpint(score->shape, ==,
                        hungry ? RW__SCORE__SHAPE__SPREAD_FOR_BANDWIDTH : RW__SCORE__SHAPE__PACKED);
    }
}

static void test_recorded_traffic_maps_the_next_run(void)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 2);
    rw_auto Rw__Outcome *outcome = RW_NEW(outcome);
    outcome->has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome->run_seconds = 1;
    outcome->traffic = rw_traffic_parse("0,1,99,0\n0,0,0,99\n0,0,0,1\n0,0,0,0\n", NULL);
    rw_core_ended(core, start(core, "ranks=4 app=a", 1), outcome, 2);
    rw_core_settle(core);

    rw_auto Rw__Job *shown = rw_core_describe(core, start(core, "ranks=4 app=a", 3), 3);
    g_assert_cmpstr(shown->placement[0]->node, ==, shown->placement[2]->node);
    g_assert_cmpstr(shown->placement[1]->node, ==, shown->placement[3]->node);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/fewest/matches-brute-force", test_fewest_matches_brute_force);
    g_test_add_data_func("/valid/32-numa-nodes", "package:4 numa:8(memory=1GB) l3:1 core:3 pu:2",
                         test_allocations_stay_valid);
    g_test_add_data_func("/valid/many-caches", "package:2 numa:1(memory=4GB) l3:3 core:4 pu:1",
                         test_allocations_stay_valid);
    g_test_add_data_func("/valid/one-numa-node", "package:4 core:4 pu:2",
                         test_allocations_stay_valid);
    g_test_add_func("/holes/stay-whole", test_small_jobs_keep_large_holes_whole);
    g_test_add_func("/neighbours/hungry-apart", test_hungry_jobs_avoid_each_other);
    g_test_add_func("/neighbours/light-first", test_a_light_job_goes_first_beside_a_hungry_one);
    g_test_add_func("/neighbours/time-limit", test_the_time_limit_allows_for_contention);
    g_test_add_func("/learning/trials", test_trials_tell_whether_to_spread);
    g_test_add_func("/learning/counters", test_counters_tell_without_a_trial);
    g_test_add_func("/learning/traffic", test_recorded_traffic_maps_the_next_run);
    return g_test_run();
}
