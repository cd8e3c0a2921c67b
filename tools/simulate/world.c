#include "tools/simulate/world.h"

#include <math.h>

#include "common/error.h"
#include "tools/simulate/submitters.h"

/* A job, and its latest stretch. */
typedef struct {
    guint index; /* in the workload */
    double submit;
    GSequenceIter *running;
    double work_start;    /* after the pause, if it has one */
    double whole_seconds; /* that all its work would take */
    double slowdown;      /* which that includes */
} Run;

struct RwWorld {
    const RwWorkload *workload;
    RwScheduler *scheduler;
    RwSubmitters *submitters;
    GArray *schedule;   /* whose jobs go by number until it is complete */
    GSequence *running; /* of indexes into the schedule, by their end */
    Run *runs;          /* by job */
    guint arrived, ended;
    double now, alarm;
};

static RwStretch *stretch_at(const RwWorld *world, gconstpointer index)
{
    return &g_array_index(world->schedule, RwStretch, GPOINTER_TO_UINT(index));
}

static int by_end(gconstpointer a, gconstpointer b, gpointer world)
{
    double first = stretch_at(world, a)->end, second = stretch_at(world, b)->end;
    return first != second ? (first > second) - (first < second) : (a > b) - (a < b);
}

static void open_stretch(RwWorld *world, guint job, uint32_t ranks, double speed, double pause,
                         double part_left)
{
    Run *run = &world->runs[job];
    double seconds = rw_work_seconds(rw_workload_job(world->workload, run->index), ranks) / speed;
    RwStretch stretch = {job, ranks, world->now, world->now + pause + part_left * seconds,
                         run->submit};
    g_array_append_val(world->schedule, stretch);
    GSequenceIter *running = g_sequence_insert_sorted(
        world->running, GUINT_TO_POINTER(world->schedule->len - 1), by_end, world);
    *run = (Run){run->index, run->submit, running, world->now + pause, seconds, 1};
}

void rw_world_start(RwWorld *world, guint job, uint32_t ranks, double speed)
{
    open_stretch(world, job, ranks, speed, 0, 1);
}

bool rw_world_resize(RwWorld *world, guint job, uint32_t ranks, double speed)
{
    const Run *run = &world->runs[job];
    if (world->now < run->work_start)
        return false;
    RwStretch *stretch = stretch_at(world, g_sequence_get(run->running));
    double part_left = (stretch->end - world->now) / run->whole_seconds;
    g_sequence_remove(run->running);
    stretch->end = world->now;
    open_stretch(world, job, ranks, speed, RW_RESIZE_SECONDS, part_left);
    return true;
}

void rw_world_slow(RwWorld *world, guint job, double slowdown)
{
    Run *run = &world->runs[job];
    if (slowdown == run->slowdown)
        return;
    RwStretch *stretch = stretch_at(world, g_sequence_get(run->running));
    double from = fmax(world->now, run->work_start), change = slowdown / run->slowdown;
    stretch->end = from + (stretch->end - from) * change;
    run->whole_seconds *= change;
    run->slowdown = slowdown;
    g_sequence_sort_changed(run->running, by_end, world);
}

void rw_world_wake(RwWorld *world, double time)
{
    world->alarm = fmin(world->alarm, time);
}

static double next_end(const RwWorld *world)
{
    if (g_sequence_is_empty(world->running))
        return INFINITY;
    return stretch_at(world, g_sequence_get(g_sequence_get_begin_iter(world->running)))->end;
}

static bool step(RwWorld *world, GError **error)
{
    RwScheduler *scheduler = world->scheduler;
    world->now = fmin(fmin(next_end(world), rw_submitters_next(world->submitters)), world->alarm);
    world->alarm = INFINITY;
    if (isinf(world->now))
        return rw_fail(error, RW_ERROR_FAILED, "%u jobs were left waiting on an idle cluster",
                       world->arrived - world->ended);

    for (; next_end(world) <= world->now; world->ended++) {
        GSequenceIter *first = g_sequence_get_begin_iter(world->running);
        guint job = stretch_at(world, g_sequence_get(first))->job;
        scheduler->ended(scheduler, job, world->now);
        rw_submitters_ended(world->submitters, world->runs[job].index, world->now);
        g_sequence_remove(first);
    }
    for (; rw_submitters_next(world->submitters) <= world->now; world->arrived++) {
        guint index = rw_submitters_take(world->submitters);
        const RwAsk *ask = &rw_workload_job(world->workload, index)->ask;
        world->runs[world->arrived] = (Run){index, world->now};
        if (!scheduler->submitted(scheduler, ask, world->now, error))
            return rw_fail_within(error, "job %s: ", ask->id);
    }
    scheduler->decide(scheduler, world, world->now);
    return true;
}

GArray *rw_world_run(const RwWorkload *workload, RwScheduler *scheduler, RwProgressFunc progress,
                     void *data, GError **error)
{
    g_autoptr(GArray) schedule = rw_schedule_new();
    g_autoptr(GSequence) running = g_sequence_new(NULL);
    g_autofree Run *runs = g_new0(Run, workload->jobs->len);
    g_autoptr(RwSubmitters) submitters = rw_submitters_new(workload);
    RwWorld world = {workload, scheduler, submitters, schedule, running, runs, .alarm = INFINITY};
    while (world.ended < workload->jobs->len) {
        if (!step(&world, error))
            return NULL;
        progress(world.ended, data);
    }
    for (guint i = 0; i < schedule->len; i++) {
        RwStretch *stretch = &g_array_index(schedule, RwStretch, i);
        stretch->job = runs[stretch->job].index;
    }
    return g_steal_pointer(&schedule);
}
