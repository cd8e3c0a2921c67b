#include "common/file.h"
#include "common/units.h"
#include "coordinator/engine/engine.h"
#include "tests/unit/support/core.h"

static const char MACHINE[] = "core:4 pu:1";

static void assert_reason(RwCore *core, const RwJob *job, const char *pattern)
{
    rw_auto Rw__Job *shown = rw_core_describe(core, job, 100);
    if (!g_pattern_match_simple(pattern, shown->reason))
        g_error("job %s: '%s'", shown->id, shown->reason);
}

static void end_with(RwCore *core, RwJob *job, int exit_code, double now)
{
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome.exit_code = exit_code;
    outcome.run_seconds = 1;
    rw_core_ended(core, job, &outcome, now);
}

static void test_reasons(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *first = test_submit(core, "ranks=1 batch=b batch-limit=1", 1);
    RwJob *second = test_submit(core, "ranks=1 batch=b batch-limit=1", 1);
    RwJob *after_both = test_submit(core, "ranks=1 after=1,2", 1);
    RwJob *after_batch = test_submit(core, "ranks=1 after-batch=b", 1);
    test_schedule(core, 1);
    assert_reason(core, second, "*batch b runs at most 1 job at once; *, a guess, *");
    assert_reason(core, after_both, "needs job 1 and 1 more to succeed first;*");
    assert_reason(core, after_batch, "needs 2 jobs of batch b to succeed first;*");
    g_assert_cmpuint(rw_core_count(core), ==, 4);

    test_finish(core, first, 2);
    test_schedule(core, 2);
    assert_reason(core, after_both, "needs job 2 to succeed first;*");
    end_with(core, second, 1, 3);
    rw_core_schedule(core, 3);
    assert_reason(core, after_both, "never started: it needed job 2 to succeed, which failed");
    assert_reason(core, after_batch, "never started: it needed job 2 to succeed, which failed");
    g_assert_cmpuint(rw_core_count(core), ==, 0);
}

static double estimated_start(RwCore *core, const RwJob *job)
{
    rw_auto Rw__Job *shown = rw_core_describe(core, job, 100);
    return shown->estimated_start_time;
}

static void test_estimates(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *shots[5];
    for (int i = 0; i < 5; i++)
        shots[i] = test_submit(core, "ranks=1 time=1h batch=b batch-limit=2", 100);
    RwJob *stack = test_submit(core, "ranks=1 time=1h after-batch=b", 100);
    RwJob *plot = test_submit(core, "ranks=1 after=6", 100);
    test_schedule(core, 100);

    double each = rw_job_seconds(shots[0], 1);
    g_assert_cmpfloat_with_epsilon(estimated_start(core, shots[3]), 100 + each, 1);
    g_assert_cmpfloat_with_epsilon(estimated_start(core, shots[4]), 100 + 2 * each, 1);
    g_assert_cmpfloat_with_epsilon(estimated_start(core, stack), 100 + 3 * each, 1);
    g_assert_cmpfloat_with_epsilon(estimated_start(core, plot), 100 + 4 * each, 1);
    assert_reason(core, plot, "needs job 6 to succeed first; expected to start in about * or more");
}

static void test_estimates_allow_for_a_small_cluster(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *first = test_submit(core, "ranks=4 time=1h batch=b batch-limit=10", 100), *last = NULL;
    for (int i = 1; i < 100; i++)
        last = test_submit(core, "ranks=4 time=1h batch=b batch-limit=10", 100);
    test_schedule(core, 100);
    double each = rw_job_seconds(first, 4);
    g_assert_cmpfloat_with_epsilon(estimated_start(core, last), 100 + 98.5 * each, each);
}

static void test_estimates_follow_the_clock(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    test_submit(core, "ranks=1", 100);
    RwJob *second = test_submit(core, "ranks=1 after=1", 100);
    test_schedule(core, 100);
    double overdue = estimated_start(core, second) + 3600;
    rw_auto Rw__Job *shown = rw_core_describe(core, second, overdue);
    g_assert_cmpfloat(shown->estimated_start_time, >, overdue);
}

static void test_no_estimate_behind_a_held_job(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *first = test_submit(core, "ranks=1", 100);
    RwJob *second = test_submit(core, "ranks=1 after=1", 100);
    rw_core_hold(core, first, true, 100);
    test_schedule(core, 100);
    g_assert_cmpfloat(estimated_start(core, second), ==, 0);
}

static void test_a_new_priority_keeps_the_days_waited(void)
{
    const double later = 2.5 * 86400;
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *running = test_submit(core, "ranks=4", 1);
    test_schedule(core, 1);
    RwJob *old = test_submit(core, "ranks=4 batch=b batch-limit=1", 1);
    test_schedule(core, 1);
    test_submit(core, "ranks=4 priority=2", later);
    rw_core_prioritize(core, old, 1, later);
    test_finish(core, running, later);
    test_schedule(core, later);
    g_assert_cmpint(old->record->state, ==, RW__JOB__STATE__RUNNING);
}

static void test_a_held_job_gains_no_age(void)
{
    const double later = 2.5 * 86400;
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *parked = test_submit_as(core, "ada", "ranks=4 time=1h", 1);
    rw_core_hold(core, parked, true, 1);
    RwJob *small = test_submit_as(core, "bob", "ranks=4 time=1m", later);
    rw_core_hold(core, parked, false, later);
    test_schedule(core, later);
    g_assert_cmpint(small->record->state, ==, RW__JOB__STATE__RUNNING);
}

static void test_jobs_beyond_a_lowered_limit_block_none(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    for (int i = 0; i < 300; i++)
        test_submit_as(core, "ada", "ranks=4 time=1m", 1);
    RwJob *own[2];
    for (int i = 0; i < 2; i++)
        own[i] = test_submit_as(core, "ada", "ranks=1 time=1h", 1);
    RwJob *other = test_submit_as(core, "bob", "ranks=1 time=1h", 1);
    g_assert_true(rw_owners_configure(rw_core_owners(core), "2", NULL, NULL));
    test_schedule(core, 1);
    g_assert_cmpint(own[1]->record->state, ==, RW__JOB__STATE__RUNNING);
    g_assert_cmpint(other->record->state, ==, RW__JOB__STATE__RUNNING);
}

static void test_long_chain_ends_in_one_turn(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *first = test_submit(core, "ranks=1", 1);
    for (int id = 1; id < 10000; id++) {
        g_autofree char *options = g_strdup_printf("ranks=1 after=%d", id);
        test_submit(core, options, 1);
    }
    rw_core_cancel(core, first, 2);
    rw_core_schedule(core, 2);
    g_assert_cmpuint(rw_core_count(core), ==, 0);
}

static void await_turn(RwEngine *engine)
{
    rw_engine_touch(engine);
    while (rw_core_effects(rw_engine_core(engine))->events->len > 0)
        g_main_context_iteration(NULL, TRUE);
}

/* In a large cluster, a turn that comes soon after a pass has none of its own. */
static void test_a_failure_between_passes(void)
{
    g_autofree char *folder = g_dir_make_tmp("rankwise-XXXXXX", NULL);
    g_autofree char *database = g_build_filename(folder, "state.db", NULL);
    RwEngine *engine = rw_engine_open(database, NULL);
    g_autoptr(RwMachine) machine = rw_machine_new(rw_topology_from_synthetic(MACHINE, NULL));
    RwCore *core = rw_engine_core(engine);
    for (int i = 0; i < 2000; i++)
        rw_cluster_join(rw_core_cluster(core), rw_text("n%d", i).text, machine, NULL);
    for (int round = 0; round < 10; round++) {
        RwJob *first = test_submit(core, "ranks=1", rw_now());
        rw_core_hold(core, first, true, rw_now());
        RwText options = rw_text("ranks=1 after=%s", first->record->id);
        g_autofree char *second = g_strdup(test_submit(core, options.text, rw_now())->record->id);
        for (int i = 0; i < 5; i++)
            test_submit(core, "ranks=1", rw_now());
        await_turn(engine);
        rw_core_cancel(core, first, rw_now());
        await_turn(engine);
        g_assert_null(rw_core_find(core, second));
    }
    rw_engine_free(engine);
    rw_remove_tree(folder);
}

static void test_retracting_leaves_earlier_jobs(void)
{
    g_autoptr(RwCore) core = test_core_new(MACHINE, 1);
    RwJob *kept = test_submit(core, "ranks=1 batch=b batch-limit=1", 1);
    test_submit(core, "ranks=1 batch=b batch-limit=1", 1);
    rw_core_retract_submissions(core, 2);
    g_assert_cmpuint(rw_core_effects(core)->events->len, ==, 1);
    test_schedule(core, 1);
    g_assert_cmpuint(rw_core_count(core), ==, 1);
    g_assert_cmpint(kept->record->state, ==, RW__JOB__STATE__RUNNING);
}

enum {
    JOBS = 60,
    BATCHES = 3, /* batch N, from 1, runs N jobs at once */
};

/* What the test itself knows of each job, by ID; 0 stands for none. */
typedef struct {
    int batch, after, after_batch;
    Rw__Job__State state;
    bool cancelled_by_us;
} Known;

static void submit_at_random(RwCore *core, Known *jobs, int id, GRand *random)
{
    Known *job = &jobs[id];
    g_autoptr(GString) options = g_string_new("ranks=1");
    *job = (Known){.batch = g_rand_int_range(random, 0, BATCHES + 1)};
    if (job->batch > 0)
        g_string_append_printf(options, " batch=%d batch-limit=%d", job->batch, job->batch);
    if (id > 1 && g_rand_int_range(random, 0, 3) == 0)
        g_string_append_printf(options, " after=%d", job->after = g_rand_int_range(random, 1, id));
    if (g_rand_int_range(random, 0, 8) == 0)
        g_string_append_printf(options, " after-batch=%d",
                               job->after_batch = g_rand_int_range(random, 1, BATCHES + 1));
    test_submit(core, options->str, 1);
}

/* Counts the jobs that `id` waits for and that are in a state from `least` to `most`. */
static int count_awaited(const Known *jobs, int id, Rw__Job__State least, Rw__Job__State most)
{
    int count = 0;
    for (int other = 1; other < id; other++) {
        bool awaited = other == jobs[id].after ||
                       (jobs[other].batch > 0 && jobs[other].batch == jobs[id].after_batch);
        count += awaited && jobs[other].state >= least && jobs[other].state <= most;
    }
    return count;
}

/* The cluster has room for all, so a job waits exactly when a rule says that it must. */
static void check_rules(const Known *jobs)
{
    int running[BATCHES + 1] = {0};
    for (int id = 1; id <= JOBS; id++)
        running[jobs[id].batch] += jobs[id].state == RW__JOB__STATE__RUNNING;
    for (int batch = 1; batch <= BATCHES; batch++)
        g_assert_cmpint(running[batch], <=, batch);
    for (int id = 1; id <= JOBS; id++) {
        const Known *job = &jobs[id];
        bool blocked = count_awaited(jobs, id, RW__JOB__STATE__QUEUED, RW__JOB__STATE__RUNNING) > 0;
        bool doomed =
            count_awaited(jobs, id, RW__JOB__STATE__FAILED, RW__JOB__STATE__CANCELLED) > 0;
        if (!job->cancelled_by_us)
            g_assert_cmpint(job->state == RW__JOB__STATE__CANCELLED, ==, doomed);
        if (job->state == RW__JOB__STATE__QUEUED)
            g_assert_true(blocked || (job->batch > 0 && running[job->batch] == job->batch));
        if (job->state == RW__JOB__STATE__RUNNING)
            g_assert_false(blocked);
    }
}

static void take_turn(RwCore *core, Known *jobs, double now)
{
    rw_core_schedule(core, now);
    g_autoptr(GPtrArray) all = rw_core_list(core);
    RW_EACH (RwJob, job, all) {
        rw_core_started(core, job, now);
        jobs[job->serial].state = job->record->state;
    }
    rw_core_forecast(core, now);
    RW_EACH (RwJob, job, all)
        g_assert_true(job->record->state != RW__JOB__STATE__QUEUED ||
                      job->waiting.start_time >= now);
    rw_core_settle(core);
    check_rules(jobs);
}

static RwCore *restart(RwCore *taken)
{
    g_autoptr(RwCore) old = taken;
    g_autoptr(GPtrArray) jobs = rw_core_list(old);
    RwCore *core = test_core_new(MACHINE, JOBS / 4);
    RW_EACH (RwJob, job, jobs)
        rw_core_restore_job(core, rw_message_copy(job->record));
    return core;
}

static void disturb(RwCore *core, Known *jobs, GRand *random, double now)
{
    g_autoptr(GPtrArray) all = rw_core_list(core);
    RwJob *job = all->pdata[g_rand_int_range(random, 0, (int)all->len)];
    int luck = g_rand_int_range(random, 0, 100);
    if (job->record->state == RW__JOB__STATE__QUEUED && luck == 0) {
        jobs[job->serial].cancelled_by_us = true;
        rw_core_cancel(core, job, now);
    } else if (job->record->state == RW__JOB__STATE__RUNNING && luck < 10) {
        rw_core_requeue(core, job, "refused", now);
    } else if (job->record->state == RW__JOB__STATE__RUNNING) {
        end_with(core, job, luck < 15, now);
    }
}

static void test_random_workflows(void)
{
    for (guint32 seed = 1; seed <= 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RwCore) core = test_core_new(MACHINE, JOBS / 4);
        Known jobs[JOBS + 1];
        for (int id = 1; id <= JOBS; id++)
            submit_at_random(core, jobs, id, random);
        take_turn(core, jobs, 1);
        for (int now = 2; rw_core_count(core) > 0; now++) {
            if (g_rand_int_range(random, 0, 30) == 0)
                core = restart(core);
            disturb(core, jobs, random, now);
            take_turn(core, jobs, now);
            g_assert_cmpint(now, <, 100000);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/holds/reasons", test_reasons);
    g_test_add_func("/holds/estimates", test_estimates);
    g_test_add_func("/holds/estimates-on-a-small-cluster",
                    test_estimates_allow_for_a_small_cluster);
    g_test_add_func("/holds/estimates-follow-the-clock", test_estimates_follow_the_clock);
    g_test_add_func("/holds/no-estimate-behind-a-held-job", test_no_estimate_behind_a_held_job);
    g_test_add_func("/holds/priority", test_a_new_priority_keeps_the_days_waited);
    g_test_add_func("/holds/no-age-while-held", test_a_held_job_gains_no_age);
    g_test_add_func("/holds/lowered-limit", test_jobs_beyond_a_lowered_limit_block_none);
    g_test_add_func("/holds/long-chain", test_long_chain_ends_in_one_turn);
    g_test_add_func("/holds/failure-between-passes", test_a_failure_between_passes);
    g_test_add_func("/holds/retracting", test_retracting_leaves_earlier_jobs);
    g_test_add_func("/holds/random-workflows", test_random_workflows);
    return g_test_run();
}
