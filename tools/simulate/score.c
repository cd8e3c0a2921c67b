#include "tools/simulate/score.h"

/* The customary bound, without which the shortest jobs would decide the mean slowdown. */
static const double SLOWDOWN_BOUND_SECONDS = 10;

static double mean_batch_span(const RwWorkload *workload, const RwFate *fates)
{
    g_autoptr(GHashTable) spans = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    double sum = 0;
    for (guint i = 0; i < workload->jobs->len; i++) {
        const RwAsk *ask = &rw_workload_job(workload, i)->ask;
        if (*ask->batch == '\0')
            continue;
        if (!g_hash_table_contains(spans, ask->batch))
            g_hash_table_insert(spans, (gpointer)ask->batch,
                                g_memdup2(&RW_EMPTY_SPAN, sizeof(RwSpan)));
        RwSpan *span = g_hash_table_lookup(spans, ask->batch);
        sum -= fmax(span->to - span->from, 0);
        rw_span_include(span, &fates[i]);
        sum += span->to - span->from;
    }
    return g_hash_table_size(spans) > 0 ? sum / g_hash_table_size(spans) : NAN;
}

static void add_job(double *figures, const RwWorkload *workload, guint index, const RwFate *fate)
{
    const RwWork *work = rw_workload_job(workload, index);
    double wait = fate->start - fate->submit, turnaround = fate->end - fate->submit;
    double slowdown = fmax(turnaround / fmax(work->truth.seconds, SLOWDOWN_BOUND_SECONDS), 1);
    figures[RW_FIGURE_TURNAROUND] += turnaround / workload->jobs->len;
    figures[RW_FIGURE_WAIT] += wait / workload->jobs->len;
    figures[RW_FIGURE_SLOWDOWN] += slowdown / workload->jobs->len;
    figures[RW_FIGURE_MAX_WAIT] = fmax(figures[RW_FIGURE_MAX_WAIT], wait);
    figures[RW_FIGURE_MAKESPAN] =
        fmax(figures[RW_FIGURE_MAKESPAN], fate->end - rw_workload_job(workload, 0)->ask.submit);
}

RwScore *rw_score_new(const char *policy, GArray *schedule, const RwWorkload *workload,
                      uint32_t cores)
{
    RwScore *score = g_new(RwScore, 1);
    *score = (RwScore){policy, schedule, g_new0(RwFate, workload->jobs->len)};
    double core_seconds = 0;
    for (guint i = 0; i < schedule->len; i++) {
        const RwStretch *stretch = &g_array_index(schedule, RwStretch, i);
        RwFate *fate = &score->fates[stretch->job];
        if (fate->ranks == 0)
            *fate = (RwFate){
                .submit = stretch->submit, .start = stretch->start, .ranks = stretch->ranks};
        fate->end = stretch->end;
        core_seconds += (stretch->end - stretch->start) * stretch->ranks;
    }
    double *figures = score->figures;
    for (guint i = 0; i < workload->jobs->len; i++)
        add_job(figures, workload, i, &score->fates[i]);
    figures[RW_FIGURE_UTILISATION] = core_seconds / (figures[RW_FIGURE_MAKESPAN] * cores);
    figures[RW_FIGURE_BATCH] = mean_batch_span(workload, score->fates);
    figures[RW_FIGURE_OVER_BUDGET] = figures[RW_FIGURE_ENERGY] = NAN;
    return score;
}

void rw_score_free(RwScore *score)
{
    g_array_unref(score->schedule);
    g_free(score->fates);
    g_free(score);
}
