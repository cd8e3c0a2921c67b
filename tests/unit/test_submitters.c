/* Users who react, on random logs and on a cluster that is faster, slower or as logged. */
#include <math.h>

#include "tools/simulate/submitters.h"

enum {
    JOBS = 120,
    SEEDS = 200,
};

/* Whole seconds from a small range, so that sums are exact and ties are common. */
static RwWorkload *random_log(GRand *random)
{
    static const char *const users[] = {"a", "b", "c", ""};
    RwWorkload *log = rw_workload_new();
    log->feedback = true;
    double submit = g_rand_int_range(random, -50, 50);
    for (int i = 0; i < JOBS; i++) {
        submit += g_rand_int_range(random, 0, 4);
        RwWork work = {.ask.submit = submit};
        work.truth.logged_end = submit + g_rand_int_range(random, 1, 30);
        work.truth.submitter = users[g_rand_int_range(random, 0, G_N_ELEMENTS(users))];
        g_array_append_val(log->jobs, work);
    }
    return log;
}

typedef struct {
    double turnaround[JOBS], submit[JOBS], end[JOBS];
} Run;

/* With `random`, each job takes any time; without, as long as it did. */
static Run draw_run(const RwWorkload *log, GRand *random)
{
    Run run;
    for (guint i = 0; i < JOBS; i++) {
        const RwWork *work = rw_workload_job(log, i);
        run.turnaround[i] = random != NULL ? g_rand_int_range(random, 1, 30)
                                           : work->truth.logged_end - work->ask.submit;
        run.submit[i] = run.end[i] = NAN;
    }
    return run;
}

static Run play(const RwWorkload *log, Run run)
{
    g_autoptr(RwSubmitters) submitters = rw_submitters_new(log);
    bool running[JOBS] = {0};
    double now = -INFINITY;
    for (int events = 0; events < 2 * JOBS; events++) {
        guint first = 0;
        for (guint i = 0; i < JOBS; i++)
            if (running[i] && (!running[first] || run.end[i] < run.end[first]))
                first = i;
        double due = rw_submitters_next(submitters);
        g_assert_cmpfloat(due, >=, now);
        if (running[first] && run.end[first] <= due) {
            running[first] = false;
            rw_submitters_ended(submitters, first, now = run.end[first]);
            continue;
        }
        guint job = rw_submitters_take(submitters);
        g_assert_true(isfinite(due) && isnan(run.submit[job]));
        run.submit[job] = now = due;
        run.end[job] = due + run.turnaround[job];
        running[job] = true;
    }
    g_assert_true(isinf(rw_submitters_next(submitters)));
    return run;
}

static bool same_user(const RwWorkload *log, guint one, guint other)
{
    const char *user = rw_workload_job(log, one)->truth.submitter;
    return *user != '\0' && user == rw_workload_job(log, other)->truth.submitter;
}

static void assert_as_logged(const RwWorkload *log, Run run)
{
    for (guint i = 0; i < JOBS; i++)
        g_assert_cmpfloat(run.submit[i], ==, rw_workload_job(log, i)->ask.submit);
}

static void the_logged_cluster_gives_the_log(RwWorkload *log, GRand *random G_GNUC_UNUSED)
{
    assert_as_logged(log, play(log, draw_run(log, NULL)));
}

static void without_feedback_nobody_waits(RwWorkload *log, GRand *random)
{
    log->feedback = false;
    assert_as_logged(log, play(log, draw_run(log, random)));
}

static void a_job_comes_after_all_that_it_followed(RwWorkload *log, GRand *random)
{
    Run run = play(log, draw_run(log, random));
    for (guint later = 0; later < JOBS; later++) {
        for (guint i = 0; i < later; i++) {
            if (!same_user(log, i, later))
                continue;
            bool followed = rw_workload_job(log, i)->truth.logged_end <=
                            rw_workload_job(log, later)->ask.submit;
            g_assert_cmpfloat(run.submit[later], >=, followed ? run.end[i] : run.submit[i]);
        }
    }
}

/* The rule in its plainest form. */
static double expected_submit(const RwWorkload *log, const Run *run, guint job)
{
    double logged = rw_workload_job(log, job)->ask.submit, latest = -INFINITY;
    int before = (int)job - 1;
    while (before >= 0 && !same_user(log, before, job))
        before--;
    if (before < 0)
        return logged;
    double since = rw_workload_job(log, before)->ask.submit;
    for (guint i = 0; i < job; i++) {
        double end = rw_workload_job(log, i)->truth.logged_end;
        if (same_user(log, i, job) && end > since && end <= logged)
            latest = fmax(latest, run->end[i] + logged - end);
    }
    return isinf(latest) ? run->submit[before] + logged - since : fmax(latest, run->submit[before]);
}

static void users_think_as_long_as_they_did(RwWorkload *log, GRand *random)
{
    Run run = play(log, draw_run(log, random));
    for (guint job = 0; job < JOBS; job++)
        g_assert_cmpfloat(run.submit[job], ==, expected_submit(log, &run, job));
}

static void a_slow_job_can_only_delay_its_own_user(RwWorkload *log, GRand *random)
{
    Run fast = draw_run(log, random), slow = fast;
    guint slowed = g_rand_int_range(random, 0, JOBS);
    slow.turnaround[slowed] += 100;
    fast = play(log, fast);
    slow = play(log, slow);
    for (guint i = 0; i < JOBS; i++) {
        double delay = slow.submit[i] - fast.submit[i];
        g_assert_cmpfloat(delay, >=, 0);
        g_assert_cmpfloat(delay, <=, i > slowed && same_user(log, i, slowed) ? 100 : 0);
    }
}

typedef struct {
    const char *path;
    void (*check)(RwWorkload *log, GRand *random);
} Property;

static void check_on_many_logs(gconstpointer property)
{
    for (guint32 seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(RwWorkload) log = random_log(random);
        ((const Property *)property)->check(log, random);
    }
}

int main(int argc, char **argv)
{
    static const Property properties[] = {
        {"/submitters/as-logged", the_logged_cluster_gives_the_log},
        {"/submitters/without-feedback", without_feedback_nobody_waits},
        {"/submitters/order", a_job_comes_after_all_that_it_followed},
        {"/submitters/think-time", users_think_as_long_as_they_did},
        {"/submitters/delay", a_slow_job_can_only_delay_its_own_user},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        g_test_add_data_func(properties[i].path, &properties[i], check_on_many_logs);
    return g_test_run();
}
