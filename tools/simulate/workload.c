#include "tools/simulate/workload.h"

#include <math.h>

enum {
    STRING_CHUNK_BYTES = 1 << 16
};

const RwLeftOutName rw_left_out_names[RW_LEFT_REASONS] = {
    [RW_LEFT_STEP] = {"step", "for a step or part of a job"},
    [RW_LEFT_REPEATED] = {"repeated", "repeating an earlier record"},
    [RW_LEFT_NEVER_STARTED] = {"never_started", "that never started"},
    [RW_LEFT_UNFINISHED] = {"unfinished", "still running"},
    [RW_LEFT_NO_RUN_TIME] = {"no_run_time", "with no run time"},
    [RW_LEFT_NO_CORES] = {"no_cores", "with no cores"},
    [RW_LEFT_NO_SUBMIT_TIME] = {"no_submit_time", "with no submit time"},
    [RW_LEFT_TOO_LARGE] = {"too_large", "larger than the cluster"},
};

RwWorkload *rw_workload_new(void)
{
    RwWorkload *workload = g_new0(RwWorkload, 1);
    workload->jobs = g_array_new(FALSE, FALSE, sizeof(RwWork));
    workload->strings = g_string_chunk_new(STRING_CHUNK_BYTES);
    return workload;
}

void rw_workload_free(RwWorkload *workload)
{
    g_array_unref(workload->jobs);
    g_string_chunk_free(workload->strings);
    g_free(workload);
}

RwWorkload *rw_workload_copy(const RwWorkload *workload)
{
    RwWorkload *copy = g_memdup2(workload, sizeof *workload);
    copy->jobs = g_array_copy(workload->jobs);
    copy->strings = g_string_chunk_new(STRING_CHUNK_BYTES);
    return copy;
}

void rw_workload_keep_names(RwWorkload *workload, RwAsk *ask)
{
    GStringChunk *strings = workload->strings;
    const char **names[] = {&ask->user, &ask->app, &ask->input, &ask->batch};
    ask->id = g_string_chunk_insert(strings, ask->id);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        *names[i] = *names[i] != NULL ? g_string_chunk_insert_const(strings, *names[i]) : "";
}

Rw__Request rw_ask_to_request(const RwAsk *ask)
{
    Rw__Request request = RW__REQUEST__INIT;
    request.min_ranks = ask->min_ranks;
    request.max_ranks = ask->max_ranks;
    request.preferred_ranks = ask->ranks;
    request.time_limit = ask->time_limit;
    request.app = (char *)ask->app;
    request.input = (char *)ask->input;
    request.batch = (char *)ask->batch;
    if (ask->resizable)
        request.resizable = RW__REQUEST__RESIZABLE__RESTART;
    return request;
}

/* Python's random(), so that one seed gives the same curves here as in tools/bench/workload.py. */
static double draw(GRand *random)
{
    double high = g_rand_int(random) >> 5;
    return (high * 0x1p26 + (g_rand_int(random) >> 6)) / 0x1p53;
}

static void assume_curve(RwWork *work, uint32_t cores, const RwAssumptions *assumptions,
                         GRand *random)
{
    double parallel = RW_LEAST_PARALLEL + (RW_MOST_PARALLEL - RW_LEAST_PARALLEL) * draw(random);
    uint64_t spread = draw(random) < assumptions->flexible ? assumptions->spread : 1;
    work->truth.parallel = round(parallel * 1e4) / 1e4;
    work->ask.min_ranks = (work->ask.ranks + spread - 1) / spread;
    work->ask.max_ranks = MIN(work->ask.ranks * spread, cores);
}

static int by_submission(gconstpointer a, gconstpointer b)
{
    double first = ((const RwWork *)a)->ask.submit, second = ((const RwWork *)b)->ask.submit;
    return (first > second) - (first < second);
}

void rw_workload_sort(RwWorkload *workload)
{
    g_array_sort(workload->jobs, by_submission);
}

void rw_workload_cut(RwWorkload *workload, guint skip, guint most)
{
    if (skip == 0 && most >= workload->jobs->len)
        return;
    rw_workload_sort(workload);
    g_array_remove_range(workload->jobs, 0, skip);
    g_array_set_size(workload->jobs, MIN(most, workload->jobs->len));
}

static uint32_t scale_size(uint32_t ranks, double factor)
{
    return (uint32_t)CLAMP(round(ranks * factor), 1, UINT32_MAX);
}

static void scale_job(RwWork *work, double factor)
{
    RwAsk *ask = &work->ask;
    double stretch = ask->ranks * factor / scale_size(ask->ranks, factor);
    ask->ranks = scale_size(ask->ranks, factor);
    ask->min_ranks = scale_size(ask->min_ranks, factor);
    ask->max_ranks = scale_size(ask->max_ranks, factor);
    ask->time_limit = MIN(ask->time_limit * stretch, RW_LONGEST_LIMIT);
    work->truth.seconds *= stretch;
    work->truth.logged_wait = -1; /* it was on another cluster */
}

void rw_workload_scale(RwWorkload *workload, uint32_t cores)
{
    workload->scaled = cores != workload->logged_cores;
    for (guint i = 0; workload->scaled && i < workload->jobs->len; i++)
        scale_job(rw_workload_job(workload, i), (double)cores / workload->logged_cores);
}

void rw_workload_prepare(RwWorkload *workload, uint32_t cores, const RwAssumptions *assumptions)
{
    g_autoptr(GRand) random = g_rand_new_with_seed_array(&(guint32){assumptions->seed}, 1);
    guint kept = 0;
    for (guint i = 0; i < workload->jobs->len; i++) {
        RwWork work = *rw_workload_job(workload, i);
        if (work.ask.min_ranks > cores)
            continue;
        if (!workload->has_curves)
            assume_curve(&work, cores, assumptions, random);
        *rw_workload_job(workload, kept++) = work;
    }
    workload->left_out[RW_LEFT_TOO_LARGE] += workload->jobs->len - kept;
    g_array_set_size(workload->jobs, kept);
    rw_workload_sort(workload);
}

char *rw_workload_describe_left_out(const RwWorkload *workload)
{
    GString *text = g_string_new(NULL);
    for (int why = 0; why < RW_LEFT_REASONS; why++)
        if (workload->left_out[why] > 0)
            g_string_append_printf(text, "%s%u %s", text->len > 0 ? ", " : "",
                                   workload->left_out[why], rw_left_out_names[why].phrase);
    return g_string_free(text, FALSE);
}
