/* Everything that can happen to a core, all together, on seeded random runs. */
#include <math.h>

#include "tests/unit/support/core.h"

static const char *const SHAPES[] = {"numa:2(memory=4294967296) core:4 pu:1",
                                     "numa:1(memory=4294967296) core:3 pu:1"};
static const char *const NODES[] = {"n1", "n2", "n3"};

typedef struct {
    RwCore *core;
    GRand *rand;
    double now;
    GHashTable *stored; /* ID -> Rw__Job, from the events of the turns that were stored */
} World;

static void world_clear(World *world)
{
    g_hash_table_unref(world->stored);
    g_rand_free(world->rand);
    rw_core_free(world->core);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

static int below(World *world, size_t limit)
{
    return g_rand_int_range(world->rand, 0, (int)limit);
}

#define ANY(world, ...)                                                                            \
    ((const char *[]){__VA_ARGS__})[below(world, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))]

static RwCluster *cluster_of(const World *world)
{
    return rw_core_cluster(world->core);
}

static void join(World *world, const char *name, const char *shape)
{
    g_autoptr(RwMachine) machine = rw_machine_new(rw_topology_from_synthetic(shape, NULL));
    rw_cluster_join(cluster_of(world), name, machine, NULL);
}

static RwJob *any_job(World *world)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(world->core);
    const GPtrArray *among = below(world, 2) ? jobs : cluster_of(world)->holders;
    return among->len > 0 ? among->pdata[below(world, among->len)] : NULL;
}

static Rw__Request *any_request(World *world)
{
    const RwJob *awaited = below(world, 4) == 0 ? any_job(world) : NULL;
    g_autofree char *options = g_strconcat(
        ANY(world, "ranks=1", "ranks=6", "ranks=1..24", "ranks=2..16 sizes=pow2", "ranks=1..4"),
        ANY(world, "", " time=1m", " time=1h", " time=900h"), ANY(world, "", " app=x", " app=y"),
        ANY(world, "", "", " cores-per-rank=2"),
        ANY(world, "", " memory=1G", " memory-per-rank=1G"),
        ANY(world, "", "", " batch=p", " batch=q batch-limit=2"),
        ANY(world, "", "", "", "", " after-batch=p", " after-batch=q"),
        ANY(world, "", " resizable=memory", " resizable=restart"), awaited ? " after=" : NULL,
        awaited ? awaited->record->id : NULL, NULL);
    return test_request_new(options);
}

static void submit(World *world)
{
    rw_auto Rw__JobEvent__Submitted *submission = RW_NEW(job_event__submitted);
    rw_set_string(&submission->owner, ANY(world, "a", "b", "c"));
    submission->request = any_request(world);
    rw_message_free(
        rw_core_plan(world->core, submission->owner, submission->request, world->now, NULL));
    for (int copies = 1 + below(world, 3); copies > 0; copies--)
        rw_core_submit(world->core, submission, world->now, NULL);
}

static void end(World *world, RwJob *job, int exit_code)
{
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome.exit_code = exit_code;
    outcome.run_seconds = world->now - (job->record->start_time ?: world->now);
    outcome.peak_memory = (uint64_t)below(world, 3) << 29;
    rw_core_ended(world->core, job, &outcome, world->now);
}

/* As a user might. */
static void command(World *world, RwJob *job)
{
    int luck = below(world, 8);
    if (luck == 0)
        rw_core_cancel(world->core, job, world->now);
    else if (luck < 4)
        rw_core_hold(world->core, job, luck == 1, world->now);
    else if (luck < 6)
        rw_core_prioritize(world->core, job, below(world, 5) - 2, world->now);
    else
        rw_core_offer_resize(world->core, job, below(world, 12), NULL, "asked", world->now, NULL);
}

/* As an agent might. */
static void report(World *world, RwJob *job)
{
    static const double PROGRESS[] = {0, 1e-300, 0.01, 0.3, 0.6, 1};
    int luck = below(world, 12);
    if (job->record->state == RW__JOB__STATE__QUEUED)
        return;
    rw_core_started(world->core, job, world->now);
    if (luck == 0)
        rw_core_requeue(world->core, job, "refused", world->now);
    else if (luck == 1)
        rw_core_abandon_resize(world->core, job, "refused", world->now);
    else if (luck < 5)
        rw_core_confirm_resize(world->core, job, 2, world->now);
    else if (luck < 9)
        rw_core_progress(world->core, job, PROGRESS[below(world, G_N_ELEMENTS(PROGRESS))],
                         world->now);
    else
        end(world, job, below(world, 6) == 0);
}

static void upset_node(World *world)
{
    const char *name = NODES[below(world, G_N_ELEMENTS(NODES))];
    RwNode *node = rw_cluster_find(cluster_of(world), name);
    int luck = below(world, 8);
    if (luck < 3)
        rw_cluster_set_drained(cluster_of(world), name, luck == 0);
    else if (luck == 3 && node != NULL)
        node->online = false;
    else
        join(world, name, SHAPES[luck == 4]);
}

static void check_cores(const World *world)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    RW_EACH (RwJob, job, cluster_of(world)->holders) {
        g_assert_true(isfinite(job->expected_end));
        g_assert_cmpint(job->owner->cores, <=, job->owner->max_cores);
        RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares) {
            g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL);
            g_assert_cmpint(hwloc_bitmap_weight(cpus), ==, share->cores);
            RW_EACH_BIT (cpu, cpus)
                g_assert_true(g_hash_table_add(taken, g_strdup_printf("%s %d", share->node, cpu)));
        }
    }
}

static bool is_held(const RwJob *job)
{
    return job != NULL && job->record->held && !rw_job_has_ended(job->record);
}

static void check_estimate(World *world, const RwJob *job)
{
    rw_auto Rw__Job *shown = rw_core_describe(world->core, job, world->now);
    const Rw__Request *request = rw_job_request(job);
    double start = shown->estimated_start_time;
    g_assert_true(start == 0 || (isfinite(start) && start >= world->now));
    if (is_held(job) || (request->n_after && is_held(rw_core_find(world->core, *request->after))))
        g_assert_cmpfloat(start, ==, 0);
}

static void store(World *world)
{
    RW_EACH (Rw__JobEvent, event, rw_core_effects(world->core)->events) {
        if (event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED)
            g_hash_table_insert(world->stored, g_strdup(event->job), RW_NEW(job));
        Rw__Job *record = g_hash_table_lookup(world->stored, event->job);
        g_assert_true(rw_record_apply(record, event, NULL));
    }
    rw_core_settle(world->core);
}

static void take_turn(World *world, bool disk_is_full)
{
    rw_core_schedule(world->core, world->now);
    if (disk_is_full)
        rw_core_retract_submissions(world->core, 0);
    else
        store(world);
    check_cores(world);
}

static RwCore *core_new(uint64_t last_serial)
{
    RwCore *core = rw_core_new(last_serial);
    g_assert_true(rw_owners_configure(rw_core_owners(core), "c=12", "a=2", NULL));
    return core;
}

/* As in the daemon, the jobs come back before the nodes do. */
static void restart(World *world)
{
    g_autoptr(RwCore) old = world->core;
    uint64_t last = rw_core_next_serial(old) - 1;
    world->core = core_new(last);
    for (uint64_t serial = 1; serial <= last; serial++) {
        g_autofree char *id = g_strdup_printf("%" G_GUINT64_FORMAT, serial);
        const Rw__Job *record = g_hash_table_lookup(world->stored, id);
        if (record != NULL && !rw_job_has_ended(record))
            rw_core_restore_job(world->core, rw_message_copy(record));
    }
}

static void disturb(World *world)
{
    RwJob *job = any_job(world);
    int luck = below(world, 200);
    if (luck == 0)
        restart(world);
    else if (luck < 25)
        upset_node(world);
    else if (luck < 50 || job == NULL)
        submit(world);
    else if (luck < 90)
        command(world, job);
    else
        report(world, job);
}

/* Once the faults stop, no job waits while the cluster is idle. */
static void finish_all(World *world)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(world->core);
    RW_EACH (RwJob, job, jobs)
        rw_core_hold(world->core, job, false, world->now);
    for (size_t i = 0; i < G_N_ELEMENTS(NODES); i++) {
        join(world, NODES[i], SHAPES[0]);
        rw_cluster_set_drained(cluster_of(world), NODES[i], false);
    }
    for (take_turn(world, false); rw_core_count(world->core) > 0; take_turn(world, false)) {
        g_assert_cmpuint(cluster_of(world)->holders->len, >, 0);
        world->now += 60;
        end(world, cluster_of(world)->holders->pdata[0], 0);
    }
    RW_EACH (RwNode, node, cluster_of(world)->nodes)
        g_assert_cmpmem(&node->free, sizeof node->free, &node->capacity, sizeof node->capacity);
    g_autoptr(GList) records = g_hash_table_get_values(world->stored);
    for (const GList *record = records; record != NULL; record = record->next)
        g_assert_true(rw_job_has_ended(record->data));
}

static void test_seed(gconstpointer seed)
{
    g_auto(World) world = {core_new(0), g_rand_new_with_seed(GPOINTER_TO_UINT(seed)), 1e9,
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, rw_message_free)};
    for (int step = 0; step < 1000; step++) {
        disturb(&world);
        if (below(&world, 3) > 0)
            take_turn(&world, below(&world, 8) == 0);
        world.now += below(&world, 100) == 0 ? 1e5 : 1 + below(&world, 60);
        const RwJob *job = any_job(&world);
        if (job != NULL)
            check_estimate(&world, job);
    }
    finish_all(&world);
}

static void test_jobs_for_a_closed_node_hold_up_no_other(void)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 2);
    rw_cluster_set_drained(rw_core_cluster(core), "n2", true);
    for (int i = 0; i < 1000; i++)
        test_submit(core, "ranks=8 priority=1", 1);
    RwJob *pliant = test_submit(core, "ranks=1..4 resizable=memory", 1);
    test_schedule(core, 1);
    g_assert_cmpuint(pliant->record->ranks, ==, 4);

    RwJob *last = test_submit(core, "ranks=2", 10);
    test_schedule(core, 10);
    rw_core_confirm_resize(core, pliant, 1, 11);
    test_schedule(core, 11);
    g_assert_cmpint(last->record->state, ==, RW__JOB__STATE__RUNNING);
}

static void test_learned_memory_counts_after_a_restart(void)
{
    g_autoptr(RwCore) old = test_core_new(SHAPES[0], 1);
    g_auto(World) world = {rw_core_new(1), g_rand_new(), 1, g_hash_table_new(NULL, NULL)};
    rw_auto Rw__Profile *profile = RW_NEW(profile);
    Rw__Profile__Run *run = RW_NEW(profile__run);
    run->ranks = 8;
    run->seconds = 100;
    run->peak_memory = 512 << 20; /* 4 GiB in all, where each core has 1 */
    rw_set_string(&profile->app, "x");
    RW_APPEND(profile, runs, run);
    rw_core_restore_profile(world.core, g_steal_pointer(&profile));
    rw_core_restore_job(world.core,
                        rw_message_copy(test_submit(old, "ranks=1..8 app=x", 1)->record));

    join(&world, "n1", SHAPES[0]);
    test_submit(world.core, "ranks=6 priority=9 time=9d", 1);
    test_schedule(world.core, 1);
    g_assert_cmpint(rw_core_find(world.core, "1")->record->state, ==, RW__JOB__STATE__QUEUED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/upheaval/closed-node", test_jobs_for_a_closed_node_hold_up_no_other);
    g_test_add_func("/upheaval/memory", test_learned_memory_counts_after_a_restart);
    for (guint seed = 1; seed <= (g_test_thorough() ? 1000U : 20U); seed++) {
        g_autofree char *path = g_strdup_printf("/upheaval/seed-%u", seed);
        g_test_add_data_func(path, GUINT_TO_POINTER(seed), test_seed);
    }
    return g_test_run();
}
