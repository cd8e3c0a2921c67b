#include "tests/faults/world.h"

#include "common/error.h"
#include "common/home.h"
#include "coordinator/store/archive.h"

enum {
    /* Without a job's end. In a storm, what comes first is a lull. */
    MOST_IDLE_STEPS = 2000,
    STORM_STEPS = 1000,
};

static const gint64 DAY = 86400LL * G_USEC_PER_SEC;

static void start_coordinator(World *world)
{
    g_autoptr(GError) error = NULL;
    world->engine = rw_engine_open(RW_HOME_DATABASE, &error);
    if (world->engine == NULL) {
        REQUIRE(error->code != RW_ERROR_DAMAGED && error->code != RW_ERROR_REFUSED, "%s",
                error->message);
        return;
    }
    world->runner = rw_local_runner_new(world->engine);
    world->fleet = rw_fleet_new(world->engine, world->runner);
    world->admin = rw_admin_new(world->engine, world->runner, NULL);
}

static void stop_coordinator(World *world)
{
    users_hang_up(world);
    network_close_all(world);
    g_clear_pointer(&world->admin, rw_admin_free);
    g_clear_pointer(&world->fleet, rw_fleet_free);
    g_clear_pointer(&world->runner, rw_runner_free);
    g_clear_pointer(&world->engine, rw_engine_free);
}

static void upset(World *world)
{
    Node *node = &world->nodes[below(world, NODES)];
    bool is_starting = world->engine == NULL;
    if (mishap(world, is_starting ? 2 : 40)) {
        DiskFault fault = is_starting && below(world, 2) ? DISK_ERROR : below(world, DISK_FAULTS);
        disk_plan(fault, 1 + below(world, 120));
    }
    if (mishap(world, 400))
        disk_strike(DISK_KILL + below(world, 2));
    if (mishap(world, 100)) {
        world->tally.partitions++;
        node->steps_away = 1 + below(world, 30);
    }
    if (mishap(world, 60)) {
        world->tally.reboots++;
        node->steps_away = 1 + below(world, 10);
        agent_reboot(world, node);
    }
    if (mishap(world, 100)) {
        world->tally.jumps++;
        clocks.wall_offset += (gint64)(g_rand_double_range(world->dice, -1, 1) * (double)DAY);
        node->skew = g_rand_double_range(world->dice, -3600, 3600);
    }
}

static void step(World *world)
{
    world->tally.steps++;
    clocks.steady += 1000L * (1 + below(world, 1500));
    upset(world);
    if (world->engine == NULL)
        start_coordinator(world);
    for (int i = 0; i < NODES; i++)
        agent_step(world, &world->nodes[i]);
    if (world->engine != NULL) {
        users_step(world);
        network_step(world);
        while (g_main_context_iteration(NULL, FALSE))
            continue;
        check_cores(world);
        check_wishes(world);
    }
    if (disk_is_dead()) {
        stop_coordinator(world);
        disk_revive();
    }
}

/* A new fault may shake loose what an earlier one had left stuck, so storms give way to calms in
 * which every job must end. */
static void finish_open_jobs(World *world)
{
    guint most = world->most_wishes;
    world->most_wishes = world->stormy ? world->n_wishes : most;
    world->stormy = false;
    for (guint idle = 0; world->open->len > 0 || world->n_wishes < world->most_wishes;) {
        guint closed = world->n_wishes - world->open->len;
        step(world);
        idle = closed == world->n_wishes - world->open->len ? idle + 1 : 0;
        REQUIRE(idle < MOST_IDLE_STEPS, "the faults have stopped, and %u jobs do not end",
                world->open->len);
    }
    world->most_wishes = most;
}

static void brew_storm(World *world)
{
    world->stormy = true;
    for (int i = 0; i < STORM_STEPS && world->n_wishes < world->most_wishes; i++)
        step(world);
}

/* After a last power cut. The jobs are then deleted, or each start would take longer. */
static void audit(World *world)
{
    world->tally.operations = disk_operations();
    disk_plan(DISK_ERROR, 0);
    disk_strike(DISK_POWER);
    stop_coordinator(world);
    disk_revive();
    start_coordinator(world);
    check_archive(world);

    for (guint count = 1; count > 0; world->deleted += count) {
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) ids =
            rw_archive_drop_oldest(rw_engine_store(world->engine), G_MAXDOUBLE, G_MAXINT, &error);
        g_assert_no_error(error);
        count = ids->len;
    }
    world->audited = world->n_wishes;
}

static void world_clear(World *world)
{
    for (int i = 0; i < NODES; i++)
        g_ptr_array_unref(world->nodes[i].runs);
    g_ptr_array_unref(world->streams);
    g_ptr_array_unref(world->calls);
    g_ptr_array_unref(world->open);
    g_free(world->wishes);
    g_rand_free(world->dice);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

Tally world_run(const Scenario *scenario)
{
    g_auto(World) world = {
        g_rand_new_with_seed(scenario->seed), .streams = g_ptr_array_new(),
        .calls = g_ptr_array_new(),           .wishes = g_new(Wish, scenario->jobs),
        .most_wishes = scenario->jobs,        .open = g_ptr_array_new()};
    for (int i = 0; i < NODES; i++) {
        g_snprintf(world.nodes[i].name, sizeof world.nodes[i].name, "n%d", i);
        world.nodes[i].runs = g_ptr_array_new_with_free_func(run_free);
    }
    clocks = (Clocks){DAY, 20000 * DAY};
    g_main_context_iteration(NULL, FALSE); /* or it would go by the time of the last run */
    disk_reset(world.dice);
    disk_plan(scenario->fault, scenario->operation);
    while (world.n_wishes < world.most_wishes) {
        if (scenario->stormy)
            brew_storm(&world);
        finish_open_jobs(&world);
        audit(&world);
        if (world.n_wishes < world.most_wishes)
            g_printerr("%u jobs have ended\n", world.n_wishes);
    }

    stop_coordinator(&world);
    return world.tally;
}
