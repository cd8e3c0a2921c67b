/* Takes the place of the MPIJob controller in load-coordinator. Nodes are mirrored and stocked as
 * ever, but no MPIJob or pod exists: jobs are made up, and start and end on the agents' word.
 *
 * Once every node has joined, jobs trickle in until the cluster is full, or only the smallest would
 * run. From then on it keeps $LOAD_JOBS waiting. It prints a line for each pass: the
 * time, the seconds that it took, the jobs started, and those that then run and wait. */
#include "coordinator/kube/controller.h"

#include <stdio.h>

#include "common/error.h"
#include "coordinator/engine/submit.h"
#include "tools/bench/load/coordinator/jobs.h"

enum {
    TICK_MS = 20,
    JOBS_PER_TICK = 200,
    TRICKLE = 50,
};

typedef struct {
    RwRunner runner;
    RwEngine *engine;
    RwCore *core;
    RwMirror *mirror;
    RwStock *stock;
    LoadJobs *jobs;
    size_t nodes, wanted;
    bool filled;
    guint tick;
} StandIn;

static size_t count_waiting(const RwCore *core)
{
    return rw_core_count(core) - rw_core_cluster(core)->holders->len;
}

static gboolean on_tick(gpointer data)
{
    StandIn *own = data;
    if (rw_stock_flush(own->stock, rw_now()))
        rw_engine_touch(own->engine);
    if (rw_core_cluster(own->core)->nodes->len < own->nodes)
        return G_SOURCE_CONTINUE;
    size_t wanted = own->filled ? own->wanted : MIN(own->wanted, TRICKLE);
    for (int i = 0; i < JOBS_PER_TICK && count_waiting(own->core) < wanted; i++) {
        rw_auto Rw__JobEvent__Submitted *job = load_jobs_next(own->jobs);
        g_autoptr(GError) error = NULL;
        if (rw_engine_submit(own->engine, job, &error) == NULL)
            g_error("a job was refused: %s", error->message);
        rw_engine_touch(own->engine);
    }
    return G_SOURCE_CONTINUE;
}

static void on_stored(const RwEffects *effects, void *data)
{
    StandIn *own = data;
    unsigned starts = 0;
    RW_EACH (Rw__JobEvent, event, effects->events)
        starts += event->kind_case == RW__JOB_EVENT__KIND_ALLOCATED;
    if (rw_engine_pass_seconds(own->engine) == 0)
        return;
    own->filled |= starts == 0 && count_waiting(own->core) >= TRICKLE;
    printf("%.3f %.6f %u %u %zu\n", rw_now(), rw_engine_pass_seconds(own->engine), starts,
           rw_core_cluster(own->core)->holders->len, count_waiting(own->core));
    fflush(stdout);
}

static bool prepare(RwRunner *runner G_GNUC_UNUSED, Rw__SubmitJobRequest *submission G_GNUC_UNUSED,
                    GError **error)
{
    return rw_fail(error, RW_ERROR_REFUSED, "this coordinator makes up its own jobs");
}

static void fill_task(RwRunner *runner G_GNUC_UNUSED, const RwJob *job G_GNUC_UNUSED,
                      Rw__Task *task G_GNUC_UNUSED)
{
}

static void task_reported(RwRunner *runner, RwJob *job, const RwNode *node G_GNUC_UNUSED,
                          const Rw__TaskStatus *status)
{
    RwCore *core = ((StandIn *)runner)->core;
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome.cancelled = job->record->cancelling;
    outcome.run_seconds = status->end_time - status->start_time;
    rw_core_started(core, job, status->start_time);
    if (status->phase == RW__TASK_STATUS__PHASE__ENDED)
        rw_core_ended(core, job, &outcome, rw_now());
}

static Rw__LogChunk *read_log(RwRunner *runner G_GNUC_UNUSED, const Rw__Job *job G_GNUC_UNUSED,
                              uint64_t offset G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return RW_NEW(log_chunk);
}

static void node_joined(RwRunner *runner, RwNode *node)
{
    rw_stock_notice_join(((StandIn *)runner)->stock, node);
}

static void fill_assignment(RwRunner *runner, const RwNode *node, Rw__Assignment *assignment)
{
    assignment->shared_threads = rw_stock_shared_threads(((StandIn *)runner)->stock, node);
}

static void on_changed(RwMirrorKind kind, json_t *before, json_t *after, void *own)
{
    rw_stock_notice(((StandIn *)own)->stock, kind, before, after);
}

static void free_runner(RwRunner *runner)
{
    g_autofree StandIn *own = (StandIn *)runner;
    rw_engine_unobserve(own->engine, own);
    g_source_remove(own->tick);
    load_jobs_free(own->jobs);
    rw_stock_free(own->stock);
    rw_mirror_free(own->mirror);
}

RwRunner *rw_controller_new(RwEngine *engine, RwKube *kube,
                            const RwKubeSettings *settings G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED)
{
    static const RwObserver observer = {on_stored};
    StandIn *own = g_new(StandIn, 1);
    *own = (StandIn){{prepare, fill_task, task_reported, read_log, free_runner,
                      .node_joined = node_joined, .fill_assignment = fill_assignment},
                     engine,
                     rw_engine_core(engine),
                     rw_mirror_new(kube, on_changed, own),
                     .wanted = g_ascii_strtoull(g_getenv("LOAD_JOBS") ?: "0", NULL, 10)};
    own->stock = rw_stock_new(own->core, own->mirror);
    own->jobs = load_jobs_new(own->stock, (uint32_t)rw_core_next_serial(own->core));
    while (!rw_mirror_is_synced(own->mirror))
        g_main_context_iteration(NULL, TRUE);
    g_autoptr(GPtrArray) nodes = rw_mirror_list(own->mirror, RW_MIRROR_NODES);
    own->nodes = nodes->len;
    own->tick = g_timeout_add(TICK_MS, on_tick, own);
    rw_engine_observe(engine, &observer, own);
    return &own->runner;
}
