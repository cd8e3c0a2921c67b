/* When the scheduler resizes running jobs, case by case. */
#include "tests/unit/support/core.h"

static const double NOW = 1e6;

#define ELASTIC "ranks=2..8 prefer=4 time=10h resizable=restart"

static uint32_t offered(const RwJob *job)
{
    return job->record->offer != NULL ? job->record->offer->ranks : 0;
}

static void take_up(RwCore *core, RwJob *job, double pause, double now)
{
    g_assert_nonnull(job->record->offer);
    rw_core_confirm_resize(core, job, pause, now);
    test_schedule(core, now);
}

/* Ten seconds of reports, at a pace that would do all the work in `seconds`. */
static void report(RwCore *core, RwJob *job, double seconds, double from)
{
    double done = job->progress.done;
    for (int i = 1; i <= 10; i++)
        rw_core_progress(core, job, done + i / seconds, from + i);
    test_schedule(core, from + 10);
}

static void test_a_job_shrinks_for_another_and_grows_back(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
    g_assert_cmpuint(elastic->record->ranks, ==, 8);

    RwJob *rigid = test_submit_and_schedule(core, "ranks=5 time=1h", NOW + 100);
    g_assert_cmpuint(offered(elastic), ==, 3);
    g_assert_cmpstr(elastic->record->resizes[0]->reason, ==, "to make room for job 2");
    g_assert_true(rw_job_is_in_line(rigid));
    take_up(core, elastic, 30, NOW + 130);
    g_assert_cmpuint(rigid->record->ranks, ==, 5);

    test_finish_and_schedule(core, rigid, NOW + 140);
    g_assert_cmpuint(offered(elastic), ==, 0);
    test_schedule(core, rw_core_next_chance(core, NOW + 140));
    g_assert_cmpuint(offered(elastic), ==, 8);
}

static void test_two_alike_share_evenly_and_then_stay(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *first = test_submit_and_schedule(core, ELASTIC, NOW),
          *second = test_submit_and_schedule(core, ELASTIC, NOW + 100);
    take_up(core, first, 30, NOW + 130);
    for (int minute = 3; minute < 100; minute++)
        test_schedule(core, NOW + 60 * minute);
    g_assert_cmpuint(first->record->ranks, ==, 4);
    g_assert_cmpuint(second->record->ranks, ==, 4);
    g_assert_cmpuint(first->record->n_resizes + second->record->n_resizes, ==, 1);
}

static void test_no_job_shrinks_in_vain(void)
{
    static const char *const too_large[] = {"ranks=7", "ranks=2 memory-per-rank=3G"};
    for (size_t i = 0; i < G_N_ELEMENTS(too_large); i++) {
        g_autoptr(RwCore) core = test_core_new("numa:1(memory=8589934592) core:9 pu:1", 1);
        test_submit_and_schedule(core, "ranks=1 memory-per-rank=4G", NOW);
        RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
        g_assert_true(rw_job_is_in_line(test_submit_and_schedule(core, too_large[i], NOW + 100)));
        g_assert_cmpuint(offered(elastic), ==, 0);
    }
}

static void test_a_held_job_keeps_its_size(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
    rw_core_hold(core, elastic, true, NOW + 1);
    test_submit_and_schedule(core, "ranks=1", NOW + 100);
    g_assert_cmpuint(offered(elastic), ==, 0);
}

static void test_a_job_that_refuses_is_asked_less_and_less(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
    double now = NOW + 100;
    test_submit_and_schedule(core, "ranks=1", now);
    for (int rest = 60; rest <= 240; rest *= 2) {
        g_assert_cmpuint(offered(elastic), ==, 7);
        rw_core_abandon_resize(core, elastic, "no answer", now);
        test_schedule(core, now + rest - 1);
        g_assert_cmpuint(offered(elastic), ==, 0);
        test_schedule(core, now += rest);
    }
}

static void test_a_job_near_its_end_does_not_grow(void)
{
    for (int left = 60; left <= 600; left *= 10) {
        g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
        RwJob *blocker = test_submit_and_schedule(core, "ranks=4", NOW),
              *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
        test_finish_and_schedule(core, blocker, elastic->expected_end - left);
        g_assert_cmpuint(offered(elastic), ==, left == 60 ? 0 : 8);
    }
}

static void test_progress_corrects_the_expected_end(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
    report(core, elastic, 500, NOW);
    g_assert_cmpfloat_with_epsilon(elastic->expected_end, NOW + 500, 1e-3);
}

static void test_the_expected_end_follows_a_resize(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
    double halfway = (NOW + elastic->expected_end) / 2;
    test_submit_and_schedule(core, "ranks=4", halfway);
    take_up(core, elastic, 30, halfway + 30);
    g_assert_cmpfloat_with_epsilon(elastic->expected_end, halfway + 30 + 5 * 3600, 1e-3);
}

static void test_cores_that_prove_useless_are_given_back(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *first = test_submit_and_schedule(core, "ranks=2", NOW),
          *second = test_submit_and_schedule(core, "ranks=4", NOW);
    RwJob *elastic = test_submit_and_schedule(core, "ranks=2..8 resizable=memory app=bad", NOW);
    report(core, elastic, 5000, NOW);
    test_finish_and_schedule(core, first, NOW + 20);
    take_up(core, elastic, 1, NOW + 21);
    g_assert_cmpuint(elastic->record->ranks, ==, 4);

    report(core, elastic, 6000, NOW + 21);
    g_assert_cmpuint(offered(elastic), ==, 2);
    take_up(core, elastic, 1, NOW + 32);
    test_finish_and_schedule(core, second, NOW + 100);
    g_assert_cmpuint(offered(elastic), ==, 0);

    test_finish_and_schedule(core, elastic, NOW + 5000);
    const Rw__Profile *profile = rw_model_profile(rw_core_model(core), "bad");
    g_assert_cmpuint(profile->n_runs, ==, 2);
    g_assert_cmpuint(profile->runs[1]->ranks, ==, 4);
    g_assert_cmpfloat_with_epsilon(profile->runs[1]->seconds, 6000, 60);
}

static void test_reserved_cores_are_lent_only_to_a_job_that_ends_in_time(void)
{
    for (int hours = 1; hours <= 10; hours *= 10) {
        g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
        g_autofree char *options =
            g_strdup_printf("ranks=2..4 prefer=2 time=%dh resizable=restart", hours);
        test_submit_and_schedule(core, "ranks=4 time=2h", NOW);
        RwJob *brief = test_submit_and_schedule(core, "ranks=2 time=5m", NOW),
              *elastic = test_submit_and_schedule(core, options, NOW);
        test_submit_and_schedule(core, "ranks=6 time=1h", NOW);
        test_finish_and_schedule(core, brief, NOW + 300);
        g_assert_cmpuint(offered(elastic), ==, hours == 1 ? 4 : 0);
    }
}

static void test_a_job_behind_the_reservation_is_made_room_for(void)
{
    g_autoptr(RwCore) core = test_core_new("core:12 pu:1", 1);
    test_submit_and_schedule(core, "ranks=8 time=1h", NOW);
    RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
    RwJob *first = test_submit_and_schedule(core, "ranks=8 time=1h priority=1", NOW + 100);
    RwJob *later = test_submit_and_schedule(core, "ranks=2 time=5h", NOW + 100);
    take_up(core, elastic, 30, NOW + 130);
    g_assert_cmpuint(later->record->ranks, ==, 2);
    g_assert_true(rw_job_is_in_line(first));
}

static void test_a_plan_foresees_the_shrink(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    RwJob *elastic = test_submit_and_schedule(core, ELASTIC, NOW);
    rw_auto Rw__Request *request = test_request_new(ELASTIC);
    rw_auto Rw__Plan *plan = rw_core_plan(core, "", request, NOW + 100, NULL);
    g_assert_cmpuint(plan->ranks, ==, 4);
    g_assert_cmpfloat(plan->wait_seconds, ==, 30);
    g_assert_cmpuint(offered(elastic), ==, 0);
}

static void test_paces_stay_few_and_in_order(void)
{
    RwPaces paces = {0};
    RwCurve curve = {.preferred_ranks = 1, .seconds = 1};
    for (uint32_t i = 0; i < 100; i++) {
        uint32_t ranks = i * 7 % 23 + 1;
        rw_paces_note(&paces, (RwPace){ranks, 10 + 100.0 / ranks});
        g_assert_cmpfloat_with_epsilon(rw_paces_seconds(&paces, &curve, ranks), 10 + 100.0 / ranks,
                                       1e-9);
        for (size_t at = 1; at < paces.count; at++)
            g_assert_cmpuint(paces.at[at - 1].ranks, <, paces.at[at].ranks);
    }
    g_assert_cmpuint(paces.count, ==, RW_MAX_PACES);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/elastic/shrink-grow", test_a_job_shrinks_for_another_and_grows_back);
    g_test_add_func("/elastic/even", test_two_alike_share_evenly_and_then_stay);
    g_test_add_func("/elastic/in-vain", test_no_job_shrinks_in_vain);
    g_test_add_func("/elastic/held", test_a_held_job_keeps_its_size);
    g_test_add_func("/elastic/refusal", test_a_job_that_refuses_is_asked_less_and_less);
    g_test_add_func("/elastic/near-end", test_a_job_near_its_end_does_not_grow);
    g_test_add_func("/elastic/progress", test_progress_corrects_the_expected_end);
    g_test_add_func("/elastic/expected-end", test_the_expected_end_follows_a_resize);
    g_test_add_func("/elastic/useless", test_cores_that_prove_useless_are_given_back);
    g_test_add_func("/elastic/reserved",
                    test_reserved_cores_are_lent_only_to_a_job_that_ends_in_time);
    g_test_add_func("/elastic/behind", test_a_job_behind_the_reservation_is_made_room_for);
    g_test_add_func("/elastic/plan", test_a_plan_foresees_the_shrink);
    g_test_add_func("/elastic/paces", test_paces_stay_few_and_in_order);
    return g_test_run();
}
