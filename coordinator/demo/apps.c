#include "coordinator/demo/apps.h"

#include <math.h>

enum {
    INPUTS = 3,
    LARGE_NODES = 200, /* a cluster of more gets jobs that are wider and longer */
    LARGE_SCALE = 4,
    STEP_SECONDS = 10, /* for each line of a log */
    FAILS_EVERY = 19,  /* jobs */
};

typedef struct {
    const char *name, *owner, *sizes;
    uint32_t min_ranks, ranks, max_ranks;
    double seconds; /* on `ranks` ranks */
    double serial;  /* the part of that which more ranks do not shorten */
    double gbs_per_core;
} App;

static const App APPS[] = {
    {"seismic-rtm", "geophysics", "multiple:4", 16, 48, 128, 260, 0.15, 5.8},
    {"ocean-model", "climate", "square", 16, 64, 144, 380, 0.25, 3.2},
    {"molecular-md", "chemistry", "", 8, 32, 96, 200, 0.1, 0.7},
    {"wing-cfd", "aero", "multiple:8", 24, 96, 192, 300, 0.3, 5.0},
    {"lattice-qcd", "physics", "pow2", 128, 128, 128, 240, 0.05, 2.4},
    {"genome-align", "genomics", "", 4, 12, 24, 90, 0.4, 1.1},
    {"monte-carlo", "physics", "", 8, 8, 8, 50, 0.02, 0.2},
};

static const App *app_of(const Rw__Job *job)
{
    const App *app = APPS;
    while (!g_str_equal(app->name, job->request->app))
        app++;
    return app;
}

void rw_demo_submit(RwCore *core, GRand *chance, double now)
{
    const App *app = &APPS[g_rand_int_range(chance, 0, G_N_ELEMENTS(APPS))];
    uint32_t scale = rw_core_cluster(core)->nodes->len > LARGE_NODES ? LARGE_SCALE : 1;
    rw_auto Rw__JobEvent__Submitted *job = RW_NEW(job_event__submitted);
    Rw__Request *request = job->request = RW_NEW(request);
    rw_set_string(&job->owner, app->owner);
    rw_set_string(&request->app, app->name);
    rw_set_string(&request->sizes, app->sizes);
    rw_set_printf(&request->input, "case-%d", g_rand_int_range(chance, 1, INPUTS + 1));
    request->min_ranks = scale * app->min_ranks;
    request->preferred_ranks = scale * app->ranks;
    request->max_ranks = scale * app->max_ranks;
    request->memory_per_rank = 1 << 30;
    request->time_limit = 3 * scale * app->seconds;
    job->command = RW_NEW(command);
    RW_APPEND(job->command, arguments, rw_bytes_from_string(app->name));
    RW_APPEND(job->command, arguments, rw_bytes_from_string(request->input));
    rw_core_submit(core, job, now, NULL);
}

double rw_demo_gbs_per_core(const Rw__Job *job)
{
    return app_of(job)->gbs_per_core;
}

static uint64_t serial_of(const Rw__Job *job)
{
    return g_ascii_strtoull(job->id, NULL, 10);
}

/* Amdahl's law, by the size of the input and the job's place, give or take a little. */
static double seconds_of(const Rw__Job *job)
{
    const App *app = app_of(job);
    double size = 0.75 + 0.25 * (g_str_hash(job->request->input) % INPUTS);
    double luck = 1 + 0.05 * sin((double)serial_of(job));
    double usual = job->request->preferred_ranks, seconds = app->seconds * usual / app->ranks;
    double place = rw_record_allocation(job)->slowdown ?: 1;
    return seconds * size * luck * place * (app->serial + (1 - app->serial) * usual / job->ranks);
}

static void add_channel(Rw__RecordedTraffic *traffic, uint32_t low, uint32_t high, double bytes)
{
    RW_APPEND(traffic, low, low);
    RW_APPEND(traffic, high, high);
    RW_APPEND(traffic, bytes, (uint64_t)bytes);
    traffic->total_bytes += (uint64_t)bytes;
    traffic->total_messages += (uint64_t)bytes >> 16;
}

/* The ranks form a grid, and talk to their neighbours. */
static Rw__RecordedTraffic *make_traffic(uint32_t ranks, double seconds)
{
    Rw__RecordedTraffic *traffic = RW_NEW(recorded_traffic);
    uint32_t width = (uint32_t)ceil(sqrt(ranks));
    traffic->ranks = ranks;
    for (uint32_t rank = 0; rank + 1 < ranks; rank++) {
        if ((rank + 1) % width != 0)
            add_channel(traffic, rank, rank + 1, 4e7 * seconds);
        if (rank + width < ranks)
            add_channel(traffic, rank, rank + width, 1e7 * seconds);
    }
    return traffic;
}

Rw__Outcome *rw_demo_outcome(const Rw__Job *job, double now)
{
    bool fails = serial_of(job) % FAILS_EVERY == 0;
    double elapsed = now - job->start_time;
    if (!job->cancelling && elapsed < seconds_of(job) * (fails ? 0.4 : 1))
        return NULL;
    Rw__Outcome *outcome = RW_NEW(outcome);
    outcome->has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome->run_seconds = elapsed;
    outcome->cpu_seconds = elapsed * job->ranks * (1 - app_of(job)->serial / 3);
    outcome->cancelled = job->cancelling;
    if (job->cancelling || fails) {
        outcome->exit_code = job->cancelling ? 143 : 1;
        rw_set_string(&outcome->reason, job->cancelling ? "cancelled" : "exited with status 1");
    } else {
        outcome->traffic = make_traffic(job->ranks, elapsed);
    }
    return outcome;
}

GString *rw_demo_log(const Rw__Job *job, double now)
{
    GString *log = g_string_new(NULL);
    if (job->start_time == 0)
        return log;
    double steps = ((job->end_time ?: now) - job->start_time) / STEP_SECONDS;
    g_string_printf(log, "[simulated] %s on %u ranks\n", job->request->app, job->ranks);
    for (int step = 1; step <= steps; step++)
        g_string_append_printf(log, "step %3d  residual %.3e\n", step, exp(-step / 3.0));
    return log;
}
