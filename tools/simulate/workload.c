#include "tools/simulate/workload.h"

#include <math.h>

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
    workload->strings = g_string_chunk_new(1 << 16);
    return workload;
}

void rw_workload_free(RwWorkload *workload)
{
    g_array_unref(workload->jobs);
    g_string_chunk_free(workload->strings);
    g_free(workload);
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
    /* Stable: jobs of one moment keep the order of the file. */
    g_array_sort(workload->jobs, by_submission);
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
