/* Usage over a period, and which jobs go when the database is too large. */
#include "common/file.h"
#include "coordinator/store/archive.h"
#include "tests/unit/support/core.h"

typedef struct {
    char *folder;
    RwStore *store;
    RwCore *core;
} Fixture;

static void set_up(Fixture *fixture, gconstpointer data G_GNUC_UNUSED)
{
    fixture->folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(fixture->folder, "state.db", NULL);
    fixture->store = rw_store_open(path, NULL);
    fixture->core = test_core_new("core:8 pu:1", 1);
    rw_sql_script(rw_store_sql(fixture->store), "PRAGMA synchronous = OFF", NULL);
}

static void tear_down(Fixture *fixture, gconstpointer data G_GNUC_UNUSED)
{
    rw_core_free(fixture->core);
    rw_store_free(fixture->store);
    rw_remove_tree(fixture->folder);
    g_free(fixture->folder);
}

/* With an end of 0 it is left running. */
static void run(Fixture *fixture, const char *options, double start, double end, int exit_code)
{
    RwJob *job = test_submit(fixture->core, options, start);
    rw_core_schedule(fixture->core, start);
    rw_core_started(fixture->core, job, start);
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome.exit_code = exit_code;
    if (end > 0)
        rw_core_ended(fixture->core, job, &outcome, end);
    g_assert_true(rw_store_commit(fixture->store, rw_core_effects(fixture->core), NULL));
    rw_core_settle(fixture->core);
}

static double held_within(const Fixture *fixture, double since, double until)
{
    g_autoptr(GError) error = NULL;
    rw_auto Rw__UsageList *list = rw_archive_usage(fixture->store, since, until, &error);
    g_assert_no_error(error);
    return list->n_owners > 0 ? list->owners[0]->core_seconds : 0;
}

static void test_periods_add_up(Fixture *fixture, gconstpointer data G_GNUC_UNUSED)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    double time = 1, total = 0, last = 0;
    for (int i = 0; i < 50; i++) {
        int ranks = g_rand_int_range(chance, 1, 5),
            seconds = 1000 * g_rand_int_range(chance, 0, 20);
        g_autofree char *options = g_strdup_printf("ranks=%d cores-per-rank=2", ranks);
        run(fixture, options, time, time + seconds, 0);
        time += seconds;
        total += last = 2 * ranks * seconds;
    }
    for (int i = 0; i < 50; i++) {
        double cut = g_rand_double_range(chance, 0, time);
        g_assert_cmpfloat_with_epsilon(
            held_within(fixture, 0, cut) + held_within(fixture, cut, time), total, 1e-6);
    }
    g_assert_cmpfloat_with_epsilon(held_within(fixture, 0, time + 1), total, 1e-6);
    g_ptr_array_unref(rw_archive_drop_oldest(fixture->store, time + 1, 50, &(GError *){NULL}));
    g_assert_cmpfloat_with_epsilon(held_within(fixture, 0, time + 1), last, 1e-6);
}

static void test_each_size_counts_for_its_time(void)
{
    rw_auto Rw__Job *record = RW_NEW(job);
    record->request = test_request_new("ranks=2..8");
    record->start_time = 100;
    record->ranks = 8;
    RW_APPEND(record, resizes, RW_NEW(resize));
    record->resizes[0]->from_ranks = 2;
    record->resizes[0]->end_time = 110;
    g_assert_cmpfloat(rw_archive_core_seconds(record, 105, 120), ==, 2 * 5 + 8 * 10);
}

static void assert_drops(const Fixture *fixture, const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) ids = rw_archive_drop_oldest(fixture->store, 50, 1, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(ids->len > 0 ? ids->pdata[0] : NULL, ==, expected);
}

static void test_what_is_dropped(Fixture *fixture, gconstpointer data G_GNUC_UNUSED)
{
    run(fixture, "ranks=1 batch=done", 1, 2, 1);
    run(fixture, "ranks=1 batch=done", 1, 2, 0);
    run(fixture, "ranks=1 batch=busy", 1, 2, 1);
    run(fixture, "ranks=1 batch=busy", 1, 0, 0);
    run(fixture, "ranks=1", 1, 2, 1);
    run(fixture, "ranks=1", 1, 99, 0);
    run(fixture, "ranks=1", 1, 2, 0);
    assert_drops(fixture, "2");
    assert_drops(fixture, "1");
    assert_drops(fixture, "5");
    assert_drops(fixture, NULL);
    g_assert_null(rw_store_read_job(fixture->store, "1", NULL));
    g_autoptr(RwCore) restarted = rw_store_load(fixture->store, NULL);
    g_assert_cmpuint(rw_core_next_serial(restarted), ==, 8);
}

static void test_dropping_makes_room(Fixture *fixture, gconstpointer data G_GNUC_UNUSED)
{
    uint64_t empty = rw_archive_bytes(fixture->store);
    for (int i = 0; i < 1000; i++)
        run(fixture, "ranks=8", 1, 2, 1);
    g_assert_cmpuint(rw_archive_bytes(fixture->store), >, 3 * empty);
    g_ptr_array_unref(rw_archive_drop_oldest(fixture->store, 50, 1000, &(GError *){NULL}));
    g_assert_cmpuint(rw_archive_bytes(fixture->store), <, 2 * empty);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/archive/periods-add-up", Fixture, NULL, set_up, test_periods_add_up, tear_down);
    g_test_add_func("/archive/resized", test_each_size_counts_for_its_time);
    g_test_add("/archive/what-is-dropped", Fixture, NULL, set_up, test_what_is_dropped, tear_down);
    g_test_add("/archive/room", Fixture, NULL, set_up, test_dropping_makes_room, tear_down);
    return g_test_run();
}
