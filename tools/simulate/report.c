#include "tools/simulate/report.h"

#include <math.h>

#include "tools/cli/print.h"

/* A job's turnaround counts as changed if it differs by more than this share. */
static const double NOTICEABLE = 0.1;

static RwText factor_text(double factor)
{
    return rw_text("%.1f", factor);
}

static RwText percent_text(double share)
{
    return rw_text("%.1f%%", 100 * share);
}

const RwFigureName rw_figure_names[RW_FIGURES] = {
    [RW_FIGURE_TURNAROUND] = {"mean_turnaround_seconds", "Mean turnaround", rw_duration_text},
    [RW_FIGURE_WAIT] = {"mean_wait_seconds", "Mean wait", rw_duration_text},
    [RW_FIGURE_MAX_WAIT] = {"max_wait_seconds", "Longest wait", rw_duration_text},
    [RW_FIGURE_SLOWDOWN] = {"mean_slowdown", "Mean slowdown", factor_text},
    [RW_FIGURE_UTILISATION] = {"utilisation", "Utilisation", percent_text},
    [RW_FIGURE_MAKESPAN] = {"makespan_seconds", "Makespan", rw_duration_text},
    [RW_FIGURE_BATCH] = {"mean_batch_seconds", "Mean time per batch", rw_duration_text},
};

bool rw_report_has(const RwReport *report, RwFigure figure)
{
    return !isnan(report->subject->figures[figure]);
}

typedef struct {
    guint flexible, unlimited, sooner, later;
} Tally;

static Tally tally(const RwReport *report)
{
    Tally count = {0};
    for (guint i = 0; i < report->workload->jobs->len; i++) {
        const RwAsk *ask = &rw_workload_job(report->workload, i)->ask;
        double ours = report->subject->fates[i].end - ask->submit;
        double theirs = report->baseline->fates[i].end - ask->submit;
        count.flexible += ask->min_ranks < ask->max_ranks;
        count.unlimited += ask->time_limit == 0;
        count.sooner += ours < theirs * (1 - NOTICEABLE);
        count.later += ours > theirs * (1 + NOTICEABLE);
    }
    return count;
}

static char *describe_curves(const RwReport *report, guint flexible)
{
    int spread = report->assumptions.spread;
    if (flexible == 0)
        return g_strdup("Every job keeps its size, so no scaling curve is assumed.");
    if (report->workload->has_curves)
        return g_strdup_printf("%u job%s can take other sizes, on the scaling curves in the file.",
                               flexible, rw_plural(flexible));
    return g_strdup_printf(
        "Scaling curves are assumed, since a log has one size for each job: %u job%s can run on "
        "1/%d to %d times the logged cores, by Amdahl's law with %.0f%% to %.0f%% of the logged "
        "time in parallel (seed %d). --flexible 0 assumes nothing.",
        flexible, rw_plural(flexible), spread, spread, 100 * RW_LEAST_PARALLEL,
        100 * RW_MOST_PARALLEL, report->assumptions.seed);
}

GStrv rw_report_notes(const RwReport *report)
{
    const RwWorkload *workload = report->workload;
    g_autofree char *left_out = rw_workload_describe_left_out(workload);
    guint jobs = workload->jobs->len;
    Tally count = tally(report);
    GPtrArray *notes = g_ptr_array_new_null_terminated(0, NULL, TRUE);

    g_ptr_array_add(notes,
                    g_strdup_printf("Simulated %u job%s (%s) on %u core%s.", jobs, rw_plural(jobs),
                                    workload->format, report->cores, rw_plural(report->cores)));
    if (*left_out != '\0')
        g_ptr_array_add(notes, g_strdup_printf("Records left out: %s.", left_out));
    g_ptr_array_add(notes, describe_curves(report, count.flexible));
    if (count.unlimited > 0)
        g_ptr_array_add(notes, g_strdup_printf("%u job%s had no time limit to plan with.",
                                               count.unlimited, rw_plural(count.unlimited)));
    if (report->logged != NULL)
        g_ptr_array_add(notes, g_strdup("'logged' is what really happened, with the site's own "
                                        "rules and downtime, which no simulated policy has."));
    return (GStrv)g_ptr_array_free(notes, FALSE);
}

static double turnaround_ratio(const RwReport *report)
{
    return report->subject->figures[RW_FIGURE_TURNAROUND] /
           report->baseline->figures[RW_FIGURE_TURNAROUND];
}

char *rw_report_verdict(const RwReport *report)
{
    if (report->subject == report->baseline)
        return NULL;
    Tally count = tally(report);
    double jobs = report->workload->jobs->len;
    return g_strdup_printf("Mean turnaround under %s is %.2f of that under %s. %.0f%% of jobs "
                           "finish over a tenth sooner, and %.0f%% over a tenth later.",
                           report->subject->policy, turnaround_ratio(report),
                           report->baseline->policy, 100 * count.sooner / jobs,
                           100 * count.later / jobs);
}

static void print_figures(const RwReport *report)
{
    g_autoptr(GString) header = g_string_new(NULL);
    RW_EACH (RwScore, score, report->scores)
        g_string_append_printf(header, "\t%s", score->policy);
    RwTable *table = rw_table_new(header->str);
    for (RwFigure figure = 0; figure < RW_FIGURES; figure++) {
        if (!rw_report_has(report, figure))
            continue;
        rw_table_add(table, "%s", rw_figure_names[figure].label);
        RW_EACH (RwScore, score, report->scores)
            rw_table_add(table, "%s", rw_figure_names[figure].text(score->figures[figure]).text);
    }
    rw_table_print(table);
}

void rw_report_print(const RwReport *report)
{
    g_auto(GStrv) notes = rw_report_notes(report);
    g_autofree char *verdict = rw_report_verdict(report);
    for (char **note = notes; *note != NULL; note++)
        puts(*note);
    puts("");
    print_figures(report);
    if (verdict != NULL)
        printf("\n%s\n", verdict);
}

static json_t *figures_to_json(const RwScore *score)
{
    json_t *figures = json_object();
    for (RwFigure figure = 0; figure < RW_FIGURES; figure++)
        json_object_set_new(figures, rw_figure_names[figure].key,
                            json_real(score->figures[figure]) ?: json_null());
    return figures;
}

static json_t *assumptions_to_json(const RwReport *report)
{
    const RwAssumptions *assumed = &report->assumptions;
    if (report->workload->has_curves)
        return json_null();
    return json_pack("{sf si si s[ff]}", "flexible", assumed->flexible, "spread", assumed->spread,
                     "seed", assumed->seed, "parallel", RW_LEAST_PARALLEL, RW_MOST_PARALLEL);
}

json_t *rw_report_to_json(const RwReport *report)
{
    const RwWorkload *workload = report->workload;
    json_t *left_out = json_object(), *policies = json_object();
    for (int why = 0; why < RW_LEFT_REASONS; why++)
        json_object_set_new(left_out, rw_left_out_names[why].key,
                            json_integer(workload->left_out[why]));
    RW_EACH (RwScore, score, report->scores)
        json_object_set_new(policies, score->policy, figures_to_json(score));

    Tally count = tally(report);
    return json_pack("{ss si si si si so so so s{ss ss sf si si}}", "format", workload->format,
                     "cores", report->cores, "jobs", workload->jobs->len, "flexible_jobs",
                     count.flexible, "jobs_without_limit", count.unlimited, "left_out", left_out,
                     "assumed_curves", assumptions_to_json(report), "policies", policies,
                     "comparison", "policy", report->subject->policy, "baseline",
                     report->baseline->policy, "turnaround_ratio", turnaround_ratio(report),
                     "jobs_sooner", count.sooner, "jobs_later", count.later);
}
