#include "tests/unit/support/core.h"

#include "common/options.h"

RwCore *test_core_new(const char *topology, int count)
{
    RwCore *core = rw_core_new(0);
    g_autoptr(RwMachine) machine = rw_machine_new(rw_topology_from_synthetic(topology, NULL));
    for (int i = 1; i <= count; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        rw_cluster_join(rw_core_cluster(core), name, machine, NULL);
    }
    return core;
}

Rw__Request *test_request_new(const char *options)
{
    Rw__Request *request = RW_NEW(request);
    g_auto(GStrv) words = g_strsplit(options, " ", -1);
    for (char **word = words; *word != NULL; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
        g_autoptr(GError) error = NULL;
        rw_request_set_option(request, pair[0], pair[1], &error);
        g_assert_no_error(error);
    }
    return request;
}

RwJob *test_submit(RwCore *core, const char *options, double now)
{
    return test_submit_as(core, "", options, now);
}

RwJob *test_submit_as(RwCore *core, const char *owner, const char *options, double now)
{
    rw_auto Rw__JobEvent__Submitted *submission = RW_NEW(job_event__submitted);
    g_autoptr(GError) error = NULL;
    rw_set_string(&submission->owner, owner);
    submission->request = test_request_new(options);
    RwJob *job = rw_core_submit(core, submission, now, &error);
    g_assert_no_error(error);
    return job;
}

void test_schedule(RwCore *core, double now)
{
    rw_core_schedule(core, now);
    g_autoptr(GPtrArray) jobs = rw_core_list(core);
    RW_EACH (RwJob, job, jobs)
        rw_core_started(core, job, now);
    rw_core_settle(core);
}

void test_finish(RwCore *core, RwJob *job, double now)
{
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome.run_seconds = now - job->record->start_time;
    g_assert_cmpint(job->record->state, ==, RW__JOB__STATE__RUNNING);
    rw_core_ended(core, job, &outcome, now);
    rw_core_settle(core);
}

RwJob *test_submit_and_schedule(RwCore *core, const char *options, double now)
{
    RwJob *job = test_submit(core, options, now);
    test_schedule(core, now);
    return job;
}

void test_finish_and_schedule(RwCore *core, RwJob *job, double now)
{
    test_finish(core, job, now);
    test_schedule(core, now);
}
