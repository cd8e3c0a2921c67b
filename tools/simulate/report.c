#include "tools/simulate/report.h"

#include <math.h>

#include "tools/cli/print.h"
#include "tools/simulate/study.h"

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

static RwText fine_percent_text(double share)
{
    return rw_text("%.2f%%", 100 * share);
}

const RwFigureName rw_figure_names[RW_FIGURES] = {
    [RW_FIGURE_TURNAROUND] = {"mean_turnaround_seconds", "Mean turnaround", rw_duration_text},
    [RW_FIGURE_WAIT] = {"mean_wait_seconds", "Mean wait", rw_duration_text},
    [RW_FIGURE_MAX_WAIT] = {"max_wait_seconds", "Longest wait", rw_duration_text},
    [RW_FIGURE_SLOWDOWN] = {"mean_slowdown", "Mean slowdown", factor_text},
    [RW_FIGURE_UTILISATION] = {"utilisation", "Utilisation", percent_text},
    [RW_FIGURE_MAKESPAN] = {"makespan_seconds", "Makespan", rw_duration_text},
    [RW_FIGURE_BATCH] = {"mean_batch_seconds", "Mean time per batch", rw_duration_text},
    [RW_FIGURE_OVER_BUDGET] = {"time_over_budget", "Time over budget", fine_percent_text},
    [RW_FIGURE_ENERGY] = {"energy_joules", "Energy", rw_joules_text},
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
        const RwWork *work = rw_workload_job(report->workload, i);
        double ours = rw_score_turnaround(report->subject, i);
        double theirs = rw_score_turnaround(report->baseline, i);
        count.flexible += work->ask.min_ranks < work->ask.max_ranks && !rw_study_has(work);
        count.unlimited += work->ask.time_limit == 0;
        count.sooner += ours < theirs * (1 - NOTICEABLE);
        count.later += ours > theirs * (1 + NOTICEABLE);
    }
    return count;
}

static char *describe_curves(const RwReport *report, guint flexible)
{
    int spread = report->assumptions.spread;
    if (flexible == 0)
        return g_strdup_printf("Every job%s keeps its size, so no scaling curve is assumed.",
                               report->is_study ? " of the log" : "");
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

G_GNUC_PRINTF(2, 3) static void add_note(GPtrArray *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(notes, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void describe_replay(const RwReport *report, GPtrArray *notes)
{
    const RwWorkload *workload = report->workload;
    if (report->speed > 0)
        add_note(notes,
                 "Jobs ran at %g times the log's speed, all under one owner. Times are the log's.",
                 report->speed);
    if (report->predicted != NULL)
        add_note(notes,
                 "'rankwise' simulates that, and adds to each job the %.0f ms that an empty one "
                 "took here, which is %s of the log's time.",
                 1000 * report->overhead, rw_duration_text(report->overhead * report->speed).text);
    if (workload->scaled)
        add_note(notes, "Jobs are scaled from the log's %u core%s, at the same load.",
                 workload->logged_cores, rw_plural(workload->logged_cores));
    if (workload->feedback)
        add_note(notes, "Users wait for their earlier jobs where they did in the log.");
}

GStrv rw_report_notes(const RwReport *report)
{
    const RwWorkload *workload = report->workload;
    g_autofree char *left_out = rw_workload_describe_left_out(workload);
    guint jobs = workload->jobs->len;
    Tally count = tally(report);
    GPtrArray *notes = g_ptr_array_new_null_terminated(0, NULL, TRUE);

    add_note(notes, "%s %u job%s (%s) on %u core%s.", report->speed > 0 ? "Replayed" : "Simulated",
             jobs, rw_plural(jobs), workload->format, report->cores, rw_plural(report->cores));
    describe_replay(report, notes);
    if (*left_out != '\0')
        add_note(notes, "Records left out: %s.", left_out);
    g_ptr_array_add(notes, describe_curves(report, count.flexible));
    if (count.unlimited > 0)
        add_note(notes, "%u job%s had no time limit to plan with.", count.unlimited,
                 rw_plural(count.unlimited));
    if (rw_report_has(report, RW_FIGURE_ENERGY))
        add_note(notes,
                 "What jobs draw, and what a cap costs them, is made up. All three runs have "
                 "the same scheduler.");
    if (report->logged != NULL)
        add_note(notes, "'logged' is what really happened, with the site's own "
                        "rules and downtime, which no simulated policy has.");
    return (GStrv)g_ptr_array_free(notes, FALSE);
}

static double turnaround_over(const RwReport *report, const RwScore *other)
{
    return report->subject->figures[RW_FIGURE_TURNAROUND] / other->figures[RW_FIGURE_TURNAROUND];
}

static RwStudy study_of(const RwReport *report)
{
    return rw_study_compare(report->workload, report->baseline, report->subject);
}

static double percent_change(double from, double to)
{
    return 100 * (to / from - 1);
}

static char *study_verdict(RwStudy study)
{
    RwStudyRun before = study.rigid, after = study.resizable;
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "The campaign of %u job%s takes %s resizable and %s rigid (%+.0f%%), and "
                    "%+.0f%% core-hours. Other users' mean turnaround changes by %+.1f%%",
                    study.campaign_jobs, rw_plural(study.campaign_jobs),
                    rw_duration_text(after.campaign).text, rw_duration_text(before.campaign).text,
                    percent_change(before.campaign, after.campaign),
                    percent_change(before.core_seconds, after.core_seconds),
                    percent_change(before.others, after.others));
    if (study.jobs_meanwhile > 0)
        g_string_append_printf(
            text, ", and by %+.1f%% for the %u job%s submitted during the rigid campaign",
            percent_change(before.meanwhile, after.meanwhile), study.jobs_meanwhile,
            rw_plural(study.jobs_meanwhile));
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

char *rw_report_verdict(const RwReport *report)
{
    if (report->subject == report->baseline)
        return NULL;
    if (report->is_study)
        return study_verdict(study_of(report));
    Tally count = tally(report);
    RwText beside = report->predicted != NULL ? rw_text(", and %.2f of the simulated",
                                                        turnaround_over(report, report->predicted))
                                              : (RwText){""};
    double jobs = report->workload->jobs->len;
    return g_strdup_printf("Mean turnaround under %s is %.2f of that under %s%s. %.0f%% of jobs "
                           "finish over a tenth sooner, and %.0f%% over a tenth later.",
                           report->subject->policy, turnaround_over(report, report->baseline),
                           report->baseline->policy, beside.text, 100 * count.sooner / jobs,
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

static json_t *study_run_to_json(RwStudyRun run)
{
    return json_pack("{sf sf sf so?}", "campaign_seconds", run.campaign, "campaign_core_seconds",
                     run.core_seconds, "others_turnaround_seconds", run.others,
                     "meanwhile_turnaround_seconds", json_real(run.meanwhile));
}

static json_t *study_to_json(RwStudy study)
{
    return json_pack("{si si so so}", "campaign_jobs", study.campaign_jobs, "jobs_meanwhile",
                     study.jobs_meanwhile, "rigid", study_run_to_json(study.rigid), "resizable",
                     study_run_to_json(study.resizable));
}

static void add_particulars(const RwReport *report, json_t *json)
{
    if (report->workload->scaled)
        json_object_set_new(json, "logged_cores", json_integer(report->workload->logged_cores));
    if (report->speed > 0)
        json_object_set_new(json, "speed", json_real(report->speed));
    if (report->predicted != NULL)
        json_object_set_new(json, "overhead_seconds", json_real(report->overhead));
    if (report->is_study)
        json_object_set_new(json, "study", study_to_json(study_of(report)));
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
    json_t *comparison = json_pack("{ss ss sf si si}", "policy", report->subject->policy,
                                   "baseline", report->baseline->policy, "turnaround_ratio",
                                   turnaround_over(report, report->baseline), "jobs_sooner",
                                   count.sooner, "jobs_later", count.later);
    json_t *json = json_pack(
        "{ss si si si si sb so so so so}", "format", workload->format, "cores", report->cores,
        "jobs", workload->jobs->len, "flexible_jobs", count.flexible, "jobs_without_limit",
        count.unlimited, "feedback", workload->feedback, "left_out", left_out, "assumed_curves",
        assumptions_to_json(report), "policies", policies, "comparison", comparison);
    add_particulars(report, json);
    return json;
}
