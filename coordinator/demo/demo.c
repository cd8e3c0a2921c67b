#include "coordinator/demo/demo.h"

#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "coordinator/demo/apps.h"
#include "coordinator/demo/machines.h"
#include "coordinator/demo/power.h"

enum {
    TICK_MS = 500,
    SAMPLE_SECONDS = 2,
    PAST_STEPS = 360,
    PAST_SAMPLES = 10000, /* a large cluster gets a shorter past, so that it is up as soon */
};

typedef struct {
    RwRunner runner;
    RwEngine *engine;
    GRand *chance;
    unsigned waiting;
    guint timer;
} Demo;

RwEngine *rw_demo_open_engine(GError **error)
{
    rw_remove_tree(RW_DEMO_FOLDER);
    if (!rw_make_folder(RW_DEMO_FOLDER, error))
        return NULL;
    return rw_engine_open(RW_DEMO_FOLDER "/" RW_HOME_DATABASE, error);
}

static void run_jobs(RwCore *core, double now)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_copy(rw_core_cluster(core)->holders, NULL, NULL);
    RW_EACH (RwJob, job, jobs) {
        rw_core_started(core, job, now);
        rw_auto Rw__Outcome *outcome = rw_demo_outcome(job->record, now);
        if (outcome != NULL)
            rw_core_ended(core, job, outcome, now);
    }
}

/* Work comes in bursts: the queue runs down to half before it is filled again. */
static void submit_jobs(Demo *demo, double now)
{
    RwCore *core = rw_engine_core(demo->engine);
    size_t waiting = rw_core_count(core) - rw_core_cluster(core)->holders->len;
    if (waiting <= demo->waiting / 2)
        for (; waiting < demo->waiting; waiting++)
            rw_demo_submit(core, demo->chance, now);
}

static void sample_nodes(RwCore *core, double now)
{
    RW_EACH (RwNode, node, rw_core_cluster(core)->nodes)
        if (node->sample == NULL || now - node->sample->time >= SAMPLE_SECONDS)
            rw_demo_sample(node, now);
}

static gboolean on_tick(gpointer data)
{
    Demo *demo = data;
    RwCore *core = rw_engine_core(demo->engine);
    double now = rw_now();
    sample_nodes(core, now);
    run_jobs(core, now);
    submit_jobs(demo, now);
    if (rw_core_effects(core)->events->len > 0)
        rw_engine_touch(demo->engine);
    return G_SOURCE_CONTINUE;
}

static void make_past(Demo *demo, unsigned steps)
{
    RwCore *core = rw_engine_core(demo->engine);
    for (double end = rw_now(); steps > 0; steps--) {
        double now = end - steps * RW_HISTORY_STEP_SECONDS;
        run_jobs(core, now);
        submit_jobs(demo, now);
        while (rw_core_schedule(core, now))
            continue;
        run_jobs(core, now);
        sample_nodes(core, now);
        rw_history_record(rw_engine_history(demo->engine), core, now);
    }
    rw_engine_touch(demo->engine);
}

static bool refuse(RwRunner *runner G_GNUC_UNUSED, Rw__SubmitJobRequest *submission G_GNUC_UNUSED,
                   GError **error)
{
    return rw_fail(error, RW_ERROR_REFUSED,
                   "this is the demo, which runs no real jobs; `rankwise down` ends it");
}

static Rw__LogChunk *read_log(RwRunner *runner G_GNUC_UNUSED, const Rw__Job *job, uint64_t offset,
                              GError **error G_GNUC_UNUSED)
{
    g_autoptr(GString) log = rw_demo_log(job, rw_now());
    Rw__LogChunk *chunk = RW_NEW(log_chunk);
    chunk->data = rw_bytes_from_string(log->str + MIN(offset, log->len));
    return chunk;
}

static void free_demo(RwRunner *runner)
{
    g_autofree Demo *demo = (Demo *)runner;
    g_source_remove(demo->timer);
    g_rand_free(demo->chance);
    rw_remove_tree(RW_DEMO_FOLDER);
}

RwRunner *rw_demo_runner_new(RwEngine *engine, unsigned nodes, unsigned waiting)
{
    Demo *demo = g_new(Demo, 1);
    *demo = (Demo){{.prepare = refuse, .read_log = read_log, .free = free_demo},
                   engine,
                   g_rand_new_with_seed(1),
                   waiting,
                   g_timeout_add(TICK_MS, on_tick, demo)};
    rw_demo_add_nodes(rw_core_cluster(rw_engine_core(engine)), nodes);
    rw_demo_set_budget(rw_core_cluster(rw_engine_core(engine)));
    make_past(demo, CLAMP(PAST_SAMPLES / nodes, 1, PAST_STEPS));
    return &demo->runner;
}
