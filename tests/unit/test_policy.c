/* Size and order, case by case. */
#include <math.h>

#include "common/error.h"
#include "tests/unit/support/core.h"

static const double NOW = 1e6, DAY = 86400;

static bool runs(const RwJob *job)
{
    return job->record->state == RW__JOB__STATE__RUNNING;
}

static void teach(RwCore *core, const char *app, uint32_t ranks, double seconds, uint64_t memory)
{
    rw_auto Rw__Profile *profile = RW_NEW(profile);
    Rw__Profile__Run *run = RW_NEW(profile__run);
    rw_set_string(&profile->app, app);
    run->ranks = ranks;
    run->seconds = seconds;
    run->peak_memory = memory;
    RW_APPEND(profile, runs, run);
    g_assert_true(rw_core_import(core, profile, NULL));
}

static void test_a_lone_job_gets_the_cores_it_can_use(void)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 1);
    teach(core, "flat", 1, 10, 0);
    teach(core, "flat", 2, 10.5, 0);
    RwJob *unknown = test_submit_and_schedule(core, "ranks=1..2 app=new", NOW);
    g_assert_cmpuint(unknown->record->ranks, ==, 2);
    test_finish_and_schedule(core, unknown, NOW + 5);
    g_assert_cmpuint(test_submit_and_schedule(core, "ranks=1..2 app=flat", NOW + 6)->record->ranks,
                     ==, 1);
}

static void test_the_last_in_line_waits_a_moment_for_its_fastest_size(void)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 1);
    teach(core, "short", 1, 1, 0);
    teach(core, "long", 1, 6.7, 0);
    teach(core, "long", 2, 4, 0);
    RwJob *first = test_submit_and_schedule(core, "ranks=1 app=short", NOW);
    RwJob *last = test_submit(core, "ranks=1..2 app=long", NOW);
    test_schedule(core, NOW);
    test_finish_and_schedule(core, first, NOW + 1);
    test_schedule(core, NOW + 1);
    g_assert_cmpuint(last->record->ranks, ==, 2);
}

static uint32_t size_on_four_cores(int crowded, const char *options)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 1);
    rw_auto Rw__Sample *sample = RW_NEW(sample);
    for (int i = 0; i < 4; i++) {
        RW_APPEND(sample, cores, RW_NEW(sample__core));
        sample->cores[i]->others = i < crowded;
    }
    for (int second = -10; second <= 0; second++) {
        sample->time = NOW + second;
        rw_node_observe(rw_cluster_find(rw_core_cluster(core), "n1"), sample);
    }
    return test_submit_and_schedule(core, options, NOW)->record->ranks;
}

static void test_ranks_are_spared_cores_that_others_keep_busy(void)
{
    for (int crowded = 0; crowded <= 4; crowded++) {
        uint32_t quiet = MAX(4 - crowded, 1);
        g_assert_cmpuint(size_on_four_cores(crowded, "ranks=1..4 prefer=4"), ==, quiet);
        g_assert_cmpuint(size_on_four_cores(crowded, "ranks=1..4 resizable=memory"), ==, quiet);
    }
}

static void test_a_queue_runs_shortest_first_at_efficient_sizes(void)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 1);
    const char *apps[] = {"long", "middle", "short"};
    RwJob *blocker = test_submit_and_schedule(core, "ranks=2", NOW), *jobs[3];
    for (int i = 0; i < 3; i++) {
        g_autofree char *options = g_strdup_printf("ranks=1..2 app=%s", apps[i]);
        teach(core, apps[i], 1, 3 - i, 0);
        teach(core, apps[i], 2, (3 - i) * 0.8, 0);
        jobs[i] = test_submit_and_schedule(core, options, NOW);
    }
    test_finish_and_schedule(core, blocker, NOW + 1);
    g_assert_cmpuint(jobs[2]->record->ranks, ==, 1);
    g_assert_cmpuint(jobs[1]->record->ranks, ==, 1);
    g_assert_false(runs(jobs[0]));
}

static void test_a_shrunk_job_has_its_limit_stretched(void)
{
    g_autoptr(RwCore) core = test_core_new("core:16 pu:1", 1);
    test_submit_and_schedule(core, "ranks=11 time=10d", NOW);
    RwJob *job = test_submit_and_schedule(core, "ranks=2..16 sizes=pow2 time=1h", NOW);
    g_assert_cmpuint(job->record->ranks, ==, 4);
    g_assert_cmpfloat_with_epsilon(job->record->time_limit, 4 * 3600, 10);
}

static void test_a_job_is_not_shrunk_out_of_its_memory(void)
{
    g_autoptr(RwCore) core = test_core_new("numa:1(memory=17179869184) core:16 pu:1", 1);
    teach(core, "big", 16, 100, 512 << 20);
    RwJob *blocker = test_submit_and_schedule(core, "ranks=12 time=10d", NOW);
    RwJob *job = test_submit_and_schedule(core, "ranks=1..16 app=big", NOW);
    g_assert_false(runs(job));
    test_finish_and_schedule(core, blocker, NOW + 1);
    g_assert_cmpuint(job->record->ranks, >=, 8);
    g_assert_nonnull(strstr(job->record->decision->why_size, "with fewer than 8"));
}

/* Nobody says that this program is fastest on four ranks. */
static void test_trials_find_a_better_size(void)
{
    g_autoptr(RwCore) core = test_core_new("core:16 pu:1", 1);
    uint32_t ranks = 0;
    int trials = 0;
    double now = NOW;
    for (int i = 0; i < 40; i++) {
        RwJob *job = test_submit_and_schedule(core, "ranks=1..16 app=chatty", now);
        ranks = job->record->ranks;
        trials += job->trial;
        test_finish_and_schedule(core, job, now += 160.0 / ranks + 10 * ranks);
    }
    g_assert_true(ranks >= 3 && ranks <= 6);
    g_assert_true(trials >= 1 && trials <= 6);
}

static void test_only_a_job_known_to_be_short_passes_the_reservation(void)
{
    g_autoptr(RwCore) core = test_core_new("core:4 pu:1", 1);
    test_submit_and_schedule(core, "ranks=2 time=2h", NOW);
    RwJob *wide = test_submit_and_schedule(core, "ranks=4 time=1m", NOW);
    g_assert_false(runs(test_submit_and_schedule(core, "ranks=1 time=3h", NOW)));
    g_assert_false(runs(test_submit_and_schedule(core, "ranks=1", NOW)));
    g_assert_true(runs(test_submit_and_schedule(core, "ranks=1 time=1h", NOW)));
    g_assert_false(runs(wide));
}

static void test_priority_and_age_go_before_size(void)
{
    g_autoptr(RwCore) core = test_core_new("core:1 pu:1", 1);
    RwJob *blocker = test_submit_and_schedule(core, "ranks=1", NOW);
    RwJob *old = test_submit_and_schedule(core, "ranks=1 time=9h", NOW);
    RwJob *idle = test_submit_and_schedule(core, "ranks=1 time=1s priority=-1", NOW + DAY);
    RwJob *small = test_submit_and_schedule(core, "ranks=1 time=1m", NOW + DAY);
    RwJob *urgent = test_submit_and_schedule(core, "ranks=1 time=9d priority=2", NOW + DAY);
    RwJob *order[] = {blocker, urgent, old, small, idle};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        test_finish_and_schedule(core, order[i], NOW + DAY + 1 + (double)i);
}

static void test_a_limit_on_cores_holds_back_its_owner_alone(void)
{
    g_autoptr(RwCore) core = test_core_new("core:16 pu:1", 1);
    g_assert_true(rw_owners_configure(rw_core_owners(core), "4, bob=8", NULL, NULL));
    RwJob *first = test_submit_as(core, "alice", "ranks=1..16 time=1h", NOW);
    test_schedule(core, NOW);
    RwJob *second = test_submit_as(core, "alice", "ranks=4 time=1m", NOW);
    RwJob *other = test_submit_as(core, "bob", "ranks=8 time=9h", NOW);
    test_schedule(core, NOW);
    g_assert_cmpuint(first->record->ranks, ==, 4);
    g_assert_true(runs(other));

    rw_auto Rw__Job *shown = rw_core_describe(core, second, NOW);
    g_assert_nonnull(strstr(shown->reason, "would take alice past the limit of 4 cores"));
    g_assert_cmpfloat_with_epsilon(shown->estimated_start_time, first->expected_end, 1e-3);

    g_autoptr(GError) error = NULL;
    rw_auto Rw__Request *too_wide = test_request_new("ranks=5..8");
    g_assert_null(rw_core_plan(core, "alice", too_wide, NOW, &error));
    g_assert_error(error, RW_ERROR, RW_ERROR_NEVER_FITS);
}

static void test_bad_owner_settings_are_refused(void)
{
    static const char *const cases[][2] = {{"0"},    {"=4"},      {"a="},       {"a=-1"},
                                           {"4,,8"}, {NULL, "2"}, {NULL, "a=x"}};
    g_autoptr(RwCore) core = rw_core_new(0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_false(rw_owners_configure(rw_core_owners(core), cases[i][0], cases[i][1], &error));
        g_assert_true(g_str_has_prefix(error->message, "--owner-"));
    }
}

static void test_a_batch_starts_its_longest_job_first(void)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 1);
    RwJob *first = test_submit(core, "ranks=1 time=1h batch=b", NOW);
    RwJob *second = test_submit(core, "ranks=1 time=1h batch=b", NOW);
    RwJob *longest = test_submit(core, "ranks=1 time=2h batch=b", NOW);
    test_schedule(core, NOW);
    g_assert_true(runs(longest) && runs(first) && !runs(second));
}

static void test_a_batch_is_sized_to_finish_together(void)
{
    g_autoptr(RwCore) core = test_core_new("core:12 pu:1", 1);
    RwJob *small = test_submit(core, "ranks=1..12 prefer=4 time=1h batch=b", NOW);
    RwJob *large = test_submit(core, "ranks=1..12 prefer=4 time=2h batch=b", NOW);
    test_schedule(core, NOW);
    g_assert_cmpuint(small->record->ranks, ==, 3);
    g_assert_cmpuint(large->record->ranks, >=, 8);
}

static void test_every_waiting_job_has_an_estimate(void)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 1);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    for (int i = 0; i < 600; i++)
        g_ptr_array_add(jobs, test_submit(core, "ranks=2 time=100s", NOW));
    test_schedule(core, NOW);
    for (guint i = 1; i < jobs->len; i++) {
        rw_auto Rw__Job *shown = rw_core_describe(core, jobs->pdata[i], NOW);
        g_assert_cmpfloat_with_epsilon(shown->estimated_start_time, NOW + 100 * i, 1e-3);
    }
}

static void test_plan_and_show_list_the_sizes_weighed(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    test_submit_and_schedule(core, "ranks=4 time=1m", NOW);
    test_submit_and_schedule(core, "ranks=4 time=2m", NOW);
    rw_auto Rw__Request *request = test_request_new("ranks=2..8 sizes=pow2 time=1h");
    rw_auto Rw__Plan *plan = rw_core_plan(core, "", request, NOW, NULL);
    RwJob *job = test_submit_and_schedule(core, "ranks=2..8 sizes=pow2 time=1h", NOW);
    rw_auto Rw__Job *shown = rw_core_describe(core, job, NOW);

    const Rw__Decision *both[] = {plan->decision, shown->decision};
    RW_EACH_OF (const Rw__Decision, decision, both, 2) {
        g_assert_cmpuint(decision->n_options, ==, 3);
        g_assert_cmpfloat_with_epsilon(decision->options[1]->wait_seconds, 60, 1);
        g_assert_cmpfloat_with_epsilon(decision->options[2]->wait_seconds, 120, 1);
        g_assert_cmpfloat(decision->options[2]->run_seconds, ==, 3600);
    }
    g_assert_cmpuint(plan->ranks, ==, shown->decision->ranks);
    g_assert_cmpfloat(shown->estimated_start_time, ==, NOW + plan->wait_seconds);
}

static void test_queued_jobs_gain_from_what_is_learned(void)
{
    g_autoptr(RwCore) core = test_core_new("core:1 pu:1", 1);
    RwJob *first = test_submit_and_schedule(core, "ranks=1 app=quick time=9h", NOW);
    RwJob *other = test_submit_and_schedule(core, "ranks=1 time=1h", NOW);
    RwJob *again = test_submit_and_schedule(core, "ranks=1 app=quick time=9h", NOW);
    test_finish_and_schedule(core, first, NOW + 10);
    g_assert_true(runs(again) && !runs(other));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/policy/lone", test_a_lone_job_gets_the_cores_it_can_use);
    g_test_add_func("/policy/last", test_the_last_in_line_waits_a_moment_for_its_fastest_size);
    g_test_add_func("/policy/crowded", test_ranks_are_spared_cores_that_others_keep_busy);
    g_test_add_func("/policy/mixed", test_a_queue_runs_shortest_first_at_efficient_sizes);
    g_test_add_func("/policy/stretch", test_a_shrunk_job_has_its_limit_stretched);
    g_test_add_func("/policy/memory", test_a_job_is_not_shrunk_out_of_its_memory);
    g_test_add_func("/policy/trials", test_trials_find_a_better_size);
    g_test_add_func("/policy/backfill", test_only_a_job_known_to_be_short_passes_the_reservation);
    g_test_add_func("/policy/priority", test_priority_and_age_go_before_size);
    g_test_add_func("/policy/limit", test_a_limit_on_cores_holds_back_its_owner_alone);
    g_test_add_func("/policy/bad-settings", test_bad_owner_settings_are_refused);
    g_test_add_func("/policy/batch-order", test_a_batch_starts_its_longest_job_first);
    g_test_add_func("/policy/batch-sizes", test_a_batch_is_sized_to_finish_together);
    g_test_add_func("/policy/estimates", test_every_waiting_job_has_an_estimate);
    g_test_add_func("/policy/options", test_plan_and_show_list_the_sizes_weighed);
    g_test_add_func("/policy/refresh", test_queued_jobs_gain_from_what_is_learned);
    return g_test_run();
}
