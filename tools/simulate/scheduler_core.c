/* Drives the core as the daemon does, with starts that take no time and never fail. Jobs report no
 * progress, and answer an offer at once. */
#include "tools/simulate/schedulers.h"
#include "tools/simulate/speeds.h"

/* The core takes a time of 0 for "not yet", but a workload's clock may start there. */
static const double EPOCH = 86400;

typedef struct {
    RwScheduler scheduler;
    RwCore *core;
    GPtrArray *jobs; /* of RwJob, by index; the core frees each after its end */
} Driver;

static bool submitted(RwScheduler *scheduler, const RwAsk *ask, double now, GError **error)
{
    Driver *driver = (Driver *)scheduler;
    Rw__Request request = rw_ask_to_request(ask);
    Rw__JobEvent__Submitted submission = RW__JOB_EVENT__SUBMITTED__INIT;
    submission.owner = (char *)ask->user;
    submission.request = &request;

    RwJob *job = rw_core_submit(driver->core, &submission, EPOCH + now, error);
    g_ptr_array_add(driver->jobs, job);
    return job != NULL;
}

static void ended(RwScheduler *scheduler, guint index, double now)
{
    Driver *driver = (Driver *)scheduler;
    RwJob *job = driver->jobs->pdata[index];
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome.run_seconds = EPOCH + now - job->record->start_time;
    rw_core_ended(driver->core, job, &outcome, EPOCH + now);
}

static double speed_of(const RwCore *core, const Rw__Allocation *allocation)
{
    return rw_speed_of_allocation(rw_core_cluster(core), allocation);
}

static void start(RwCore *core, RwWorld *world, RwJob *job, double now)
{
    rw_world_start(world, (guint)job->serial - 1, job->record->ranks,
                   speed_of(core, rw_job_allocation(job)));
    rw_core_started(core, job, now);
}

/* Returns whether the job was asked to let go of cores. */
static bool resize(RwCore *core, RwWorld *world, RwJob *job, double now)
{
    const Rw__Allocation *offer = job->record->offer;
    bool shrinks = offer->ranks < job->record->ranks;
    if (rw_world_resize(world, (guint)job->serial - 1, offer->ranks, speed_of(core, offer)))
        rw_core_confirm_resize(core, job, RW_RESIZE_SECONDS, now);
    else
        rw_core_abandon_resize(core, job, "it is still paused", now);
    return shrinks;
}

/* Returns whether another pass should follow. */
static bool run_pass(RwCore *core, RwWorld *world, double now)
{
    const GPtrArray *events = rw_core_effects(core)->events;
    bool again = rw_core_schedule(core, now);
    /* By index, since each answer adds an event. */
    for (guint i = 0; i < events->len; i++) {
        const Rw__JobEvent *event = events->pdata[i];
        if (event->kind_case == RW__JOB_EVENT__KIND_ALLOCATED)
            start(core, world, rw_core_find(core, event->job), now);
        else if (event->kind_case == RW__JOB_EVENT__KIND_RESIZE_OFFERED)
            again |= resize(core, world, rw_core_find(core, event->job), now);
    }
    rw_core_settle(core);
    return again;
}

static void decide(RwScheduler *scheduler, RwWorld *world, double now)
{
    RwCore *core = ((Driver *)scheduler)->core;
    while (run_pass(core, world, EPOCH + now))
        continue;
    /* A moment late, lest rounding bring it back before its time. */
    rw_world_wake(world, rw_core_next_chance(core, EPOCH + now) - EPOCH + RW_MOMENT);
}

static void free_driver(RwScheduler *scheduler)
{
    g_ptr_array_unref(((Driver *)scheduler)->jobs);
    g_free(scheduler);
}

RwScheduler *rw_scheduler_new_core(RwCore *core)
{
    Driver *driver = g_new(Driver, 1);
    *driver = (Driver){{submitted, ended, decide, free_driver}, core, g_ptr_array_new()};
    return &driver->scheduler;
}
