/* What must hold of any schedule, on seeded random workloads; and how owners share over time. */
#include <math.h>

#include "tests/unit/support/core.h"

static const double START = 1e6, HOUR = 3600;

typedef struct {
    RwCore *core;
    GRand *rand;
    double now;
    double accuracy;  /* the least part of its expected time that a job takes */
    GHashTable *ends; /* running RwJob -> when it will end */
    int ended;
    bool resizing; /* whether jobs may be resizable */
    bool reliable; /* whether they all take up an offer at once */
    int resizes;
} World;

static void world_clear(World *world)
{
    g_hash_table_unref(world->ends);
    g_rand_free(world->rand);
    rw_core_free(world->core);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

static World world_new(const char *topology, int nodes, guint32 seed, double accuracy)
{
    return (World){test_core_new(topology, nodes), g_rand_new_with_seed(seed), START, accuracy,
                   g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

static const GPtrArray *holders(const World *world)
{
    return rw_core_cluster(world->core)->holders;
}

static void check_job(const RwJob *job, GHashTable *taken)
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    uint32_t bound = 0, cores = 0;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        RW_EACH_FIELD (Rw__Binding, binding, share, bindings) {
            g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(binding->cpus, NULL);
            RW_EACH_BIT (cpu, cpus)
                g_assert_true(g_hash_table_add(taken, g_strdup_printf("%s %d", share->node, cpu)));
            cores += (uint32_t)hwloc_bitmap_weight(cpus);
            bound++;
        }
    }
    g_assert_cmpuint(bound, ==, allocation->ranks);
    g_assert_cmpuint(cores, ==, rw_job_held_cores(job));
    g_assert_cmpuint(rw_sizes_floor(&job->sizes, bound), ==, bound);
    g_assert_cmpint(job->owner->cores, <=, job->owner->max_cores);
}

static void check_cluster(const World *world)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RW_EACH (RwJob, job, holders(world))
        check_job(job, taken);
    RW_EACH (RwNode, node, rw_core_cluster(world->core)->nodes)
        g_assert_cmpint(node->free.memory, >=, 0);
    g_assert_false(holders(world)->len == 0 && rw_core_has_queue(world->core));
}

static void confirm(World *world, RwJob *job)
{
    double *end = g_hash_table_lookup(world->ends, job);
    double before = rw_job_seconds(job, job->record->ranks) * rw_job_slowdown(job);
    rw_core_confirm_resize(world->core, job, 0, world->now);
    double after = rw_job_seconds(job, job->record->ranks) * rw_job_slowdown(job);
    *end = world->now + (*end - world->now) * after / before;
    world->resizes++;
}

/* An unreliable job may refuse, or keep quiet for now. Returns whether any job answered. */
static bool answer_offers(World *world)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(world->core);
    bool answered = false;
    RW_EACH (RwJob, job, jobs) {
        int mood = job->record->offer == NULL ? 0
                   : world->reliable          ? 2
                                              : g_rand_int_range(world->rand, 0, 5);
        if (mood == 1)
            rw_core_abandon_resize(world->core, job, "busy", world->now);
        else if (mood > 1)
            confirm(world, job);
        answered = answered || mood > 0;
    }
    return answered;
}

static void run_pass(World *world)
{
    test_schedule(world->core, world->now);
    RW_EACH (RwJob, job, holders(world)) {
        if (g_hash_table_contains(world->ends, job))
            continue;
        double seconds = rw_job_seconds(job, job->record->ranks) * rw_job_slowdown(job);
        double end = world->now + seconds * g_rand_double_range(world->rand, world->accuracy, 1);
        g_hash_table_insert(world->ends, job, g_memdup2(&end, sizeof end));
    }
    check_cluster(world);
}

static void schedule(World *world)
{
    do
        run_pass(world);
    while (world->resizing && answer_offers(world));
}

static double end_of(const World *world, const RwJob *job)
{
    return *(double *)g_hash_table_lookup(world->ends, job);
}

/* Goes to the next end of a job, or to `until` if that is sooner. Returns whether a job ended. */
static bool step(World *world, double until)
{
    RwJob *next = NULL;
    RW_EACH (RwJob, job, holders(world))
        if (end_of(world, job) <= until && (!next || end_of(world, job) < end_of(world, next)))
            next = job;
    world->now = next != NULL ? end_of(world, next) : until;
    if (next == NULL)
        return false;
    g_hash_table_remove(world->ends, next);
    test_finish(world->core, next, world->now);
    world->ended++;
    schedule(world);
    return true;
}

static void run_for(World *world, double seconds)
{
    for (double until = world->now + seconds; step(world, until);)
        continue;
}

#define ANY(world, ...)                                                                            \
    ((const char *[]){__VA_ARGS__})[g_rand_int_range(                                              \
        (world)->rand, 0, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))]

static RwJob *submit_any(World *world)
{
    g_autofree char *options = g_strconcat(
        ANY(world, "ranks=1", "ranks=6", "ranks=1..24", "ranks=2..16 sizes=pow2",
            "ranks=3..20 sizes=square", "ranks=5..12 prefer=6 sizes=multiple:3"),
        ANY(world, "", " time=1m", " time=1h", " time=20h"), ANY(world, "", " app=x", " app=y"),
        ANY(world, "", "", " cores-per-rank=2"),
        ANY(world, "", " memory=3G", " memory-per-rank=2G"),
        ANY(world, "", "", " batch=p", " batch=q"),
        ANY(world, "", "", "", " priority=2", " priority=-1"),
        world->resizing ? ANY(world, "", " resizable=restart", " resizable=memory") : "", NULL);
    return test_submit_as(world->core, ANY(world, "a", "b", "c"), options, world->now);
}

static void meddle(World *world)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(world->core);
    RwJob *job = jobs->pdata[g_rand_int_range(world->rand, 0, (int)jobs->len)];
    rw_auto Rw__Job *shown = rw_core_describe(world->core, job, world->now);
    rw_auto Rw__Plan *plan = rw_core_plan(world->core, "b", shown->request, world->now, NULL);
    g_assert_nonnull(plan);
    if (shown->state == RW__JOB__STATE__QUEUED) {
        g_assert_true(isfinite(shown->estimated_start_time));
        g_assert_cmpfloat(shown->estimated_start_time, >=, world->now);
        rw_core_prioritize(world->core, job, g_rand_int_range(world->rand, -1, 2), world->now);
    } else if (g_rand_int_range(world->rand, 0, 4) == 0) {
        g_hash_table_remove(world->ends, job);
        rw_core_requeue(world->core, job, "refused", world->now);
    }
}

static void test_every_job_finishes_on_cores_of_its_own(gconstpointer resizing)
{
    for (guint32 seed = 0; seed < 20; seed++) {
        g_auto(World) world = world_new("numa:2(memory=4294967296) core:4 pu:1", 3, seed, 0.05);
        world.resizing = resizing != NULL;
        g_assert_true(rw_owners_configure(rw_core_owners(world.core), "c=12", "a=2", NULL));
        for (int i = 0; i < 120; i++) {
            submit_any(&world);
            meddle(&world);
            schedule(&world);
            run_for(&world, g_rand_int_range(world.rand, 0, 3) * HOUR / 2);
        }
        run_for(&world, INFINITY);
        g_assert_cmpint(world.ended, ==, 120);
        g_assert_true(!world.resizing || world.resizes > 0);
    }
}

static void submit_many(World *world, const char *owner, const char *options, int count)
{
    while (count-- > 0)
        test_submit_as(world->core, owner, options, world->now);
    schedule(world);
}

static void submit_small(World *world)
{
    g_autofree char *options = g_strdup_printf(
        "ranks=%s time=%dm%s", ANY(world, "1", "2", "5", "1..8"),
        g_rand_int_range(world->rand, 1, 200), world->resizing ? " resizable=memory" : "");
    submit_many(world, "", options, 1);
}

/* Keeps small jobs coming until `wide` has started, and returns how long that took. */
static double wait_amid_small_jobs(World *world, RwJob *wide)
{
    schedule(world);
    while (wide->record->state == RW__JOB__STATE__QUEUED) {
        while (rw_core_count(world->core) < 30)
            submit_small(world);
        g_assert_true(step(world, START + 100 * HOUR));
    }
    return world->now - wide->record->submit_time;
}

static void test_a_reservation_holds(void)
{
    for (guint32 seed = 0; seed < 40; seed++) {
        g_auto(World) world = world_new("core:8 pu:1", 2, seed, seed % 2 ? 0.05 : 1);
        for (int i = 0; i < 8; i++)
            submit_small(&world);
        g_autofree char *options = g_strdup_printf("ranks=%u time=9h priority=5", 9 + seed % 8);
        RwJob *wide = test_submit(world.core, options, world.now);
        rw_auto Rw__Job *shown = rw_core_describe(world.core, wide, world.now);
        g_assert_cmpfloat(wait_amid_small_jobs(&world, wide), <=,
                          shown->estimated_start_time - START + 1e-3);
    }
}

/* Other jobs grow into the cores that it waits for, and shrink for those behind it. */
static void test_a_reservation_holds_amid_resizes(void)
{
    int resizes = 0;
    for (guint32 seed = 0; seed < 100; seed++) {
        g_auto(World) world = world_new("core:16 pu:1", 2, seed, seed % 2 ? 0.05 : 1);
        world.resizing = world.reliable = true;
        for (int i = 0; i < 12; i++)
            submit_small(&world);
        run_for(&world, 10);
        g_autofree char *options = g_strdup_printf("ranks=%u time=9h priority=5", 17 + seed % 16);
        RwJob *wide = test_submit(world.core, options, world.now);
        rw_auto Rw__Job *shown = rw_core_describe(world.core, wide, world.now);
        double deadline = shown->estimated_start_time + 1; /* placement slows jobs a little */
        resizes -= world.resizes;
        for (schedule(&world); wide->record->state == RW__JOB__STATE__QUEUED;) {
            g_assert_cmpfloat(world.now, <=, deadline);
            if (!step(&world, world.now + 300) && g_rand_int_range(world.rand, 0, 4) == 0)
                submit_small(&world);
            schedule(&world);
        }
        g_assert_cmpfloat(world.now, <=, deadline);
        resizes += world.resizes;
    }
    g_assert_cmpint(resizes, >, 100);
}

static void test_nothing_starves(void)
{
    g_auto(World) world = world_new("core:16 pu:1", 1, 1, 0.5);
    submit_small(&world);
    RwJob *wide = test_submit(world.core, "ranks=16 time=9d", world.now);
    double waited = wait_amid_small_jobs(&world, wide);
    g_assert_cmpfloat(waited, >=, 24 * HOUR);
    g_assert_cmpfloat(waited, <, 36 * HOUR);
}

static void test_a_flood_shuts_nobody_out(void)
{
    static const char *const floods[] = {"ranks=1 time=30m", "ranks=1 time=30m batch=b",
                                         "ranks=1 time=30m priority=100"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(floods); i++) {
        g_auto(World) world = world_new("core:8 pu:1", 1, 1, 0.9);
        g_test_message("%s, %s", floods[i / 2], i % 2 ? "overdue" : "fresh");
        submit_many(&world, "flood", floods[i / 2], 1500);
        run_for(&world, i % 2 ? 50 * HOUR : 0.1 * HOUR);
        RwJob *job = test_submit_as(world.core, "other", "ranks=4 time=1h", world.now);
        double deadline = world.now + 3 * HOUR;
        while (job->record->state == RW__JOB__STATE__QUEUED)
            g_assert_true(step(&world, deadline));
    }
}

static void test_owners_get_their_shares(void)
{
    g_auto(World) world = world_new("core:12 pu:1", 1, 1, 0.9);
    g_assert_true(rw_owners_configure(rw_core_owners(world.core), NULL, "a=3", NULL));
    submit_many(&world, "b", "ranks=1 time=10m", 2000);
    submit_many(&world, "a", "ranks=2 time=20m", 400);
    run_for(&world, 12 * HOUR);
    double a = rw_owner_usage(rw_owners_get(rw_core_owners(world.core), "a"), world.now);
    double b = rw_owner_usage(rw_owners_get(rw_core_owners(world.core), "b"), world.now);
    g_assert_cmpfloat_with_epsilon(a / (a + b), 0.75, 0.1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/properties/finishes", NULL, test_every_job_finishes_on_cores_of_its_own);
    g_test_add_data_func("/properties/finishes-resized", "",
                         test_every_job_finishes_on_cores_of_its_own);
    g_test_add_func("/properties/reservation-resized", test_a_reservation_holds_amid_resizes);
    g_test_add_func("/properties/reservation", test_a_reservation_holds);
    g_test_add_func("/properties/starvation", test_nothing_starves);
    g_test_add_func("/properties/flood", test_a_flood_shuts_nobody_out);
    g_test_add_func("/properties/shares", test_owners_get_their_shares);
    return g_test_run();
}
