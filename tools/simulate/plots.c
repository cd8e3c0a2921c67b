#include "tools/simulate/plots.h"

#include <math.h>

#include "tools/simulate/chart.h"

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    MOST_TICKS = 8,
    /* Jobs are grouped by the ranks that they asked for: 1, 2-4, 5-16, and so on by fours. */
    SIZE_GROUPS = 11,
};

/* The span of the axis of turnarounds, which is logarithmic. */
static const double SHORTEST = 1, LONGEST = 30 * DAY;

static GArray *bars_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(RwBar));
}

static void plot_means(const RwReport *report, FILE *html)
{
    g_autoptr(GArray) bars = bars_new();
    RW_EACH (RwScore, score, report->scores) {
        double mean = score->figures[RW_FIGURE_TURNAROUND];
        RwBar bar = {rw_text("%s", score->policy), score->policy, mean,
                     score->figures[RW_FIGURE_WAIT], rw_duration_text(mean)};
        g_array_append_val(bars, bar);
    }
    rw_chart_bars(html, "Mean turnaround: waiting (pale), then running", bars);
}

static void plot_sizes_given(const RwReport *report, FILE *html)
{
    static const char *const labels[] = {"under half", "half or more", "as asked", "up to twice",
                                         "over twice"};
    guint counts[G_N_ELEMENTS(labels)] = {0}, jobs = report->workload->jobs->len;
    for (guint i = 0; i < jobs; i++) {
        double ratio = (double)report->subject->fates[i].ranks /
                       rw_workload_job(report->workload, i)->ask.ranks;
        counts[(ratio >= 0.5) + (ratio >= 1) + (ratio > 1) + (ratio > 2)]++;
    }
    g_autoptr(GArray) bars = bars_new();
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        RwBar bar = {rw_text("%s", labels[i]), report->subject->policy, counts[i], 0,
                     rw_text("%.0f%%", 100.0 * counts[i] / jobs)};
        g_array_append_val(bars, bar);
    }
    rw_chart_bars(html, "Ranks given, against ranks asked for", bars);
}

static void plot_by_size(const RwReport *report, FILE *html)
{
    struct {
        double ours, theirs;
    } sums[SIZE_GROUPS] = {0};
    for (guint i = 0; i < report->workload->jobs->len; i++) {
        int group = (int)ceil(log2(rw_workload_job(report->workload, i)->ask.ranks) / 2);
        sums[group].ours += rw_score_turnaround(report->subject, i);
        sums[group].theirs += rw_score_turnaround(report->baseline, i);
    }
    g_autoptr(GArray) bars = bars_new();
    for (int group = 0; group < SIZE_GROUPS; group++) {
        if (sums[group].theirs == 0)
            continue;
        double ratio = sums[group].ours / sums[group].theirs;
        unsigned most = 1U << 2 * group;
        RwBar bar = {group > 0 ? rw_text("%u-%u ranks", most / 4 + 1, most) : rw_text("1 rank"),
                     report->subject->policy, ratio, 0, rw_text("%.2f", ratio)};
        g_array_append_val(bars, bar);
    }
    g_autofree char *title = g_strdup_printf("Mean turnaround over that of %s, by size asked for",
                                             report->baseline->policy);
    rw_chart_bars(html, title, bars);
}

static double along_log_axis(double seconds)
{
    return log(fmax(seconds, SHORTEST) / SHORTEST) / log(LONGEST / SHORTEST);
}

static RwSeries share_finished(const RwReport *report, const RwScore *score)
{
    RwSeries series = {score->policy};
    for (guint i = 0; i < report->workload->jobs->len; i++) {
        double point = ceil(along_log_axis(rw_score_turnaround(score, i)) * (RW_CHART_POINTS - 1));
        if (point < RW_CHART_POINTS)
            series.y[(int)point] += 100.0 / report->workload->jobs->len;
    }
    for (int point = 1; point < RW_CHART_POINTS; point++)
        series.y[point] += series.y[point - 1];
    return series;
}

static void plot_distribution(const RwReport *report, FILE *html)
{
    const RwTick ticks[] = {
        {along_log_axis(1), {"1s"}},    {along_log_axis(10), {"10s"}},
        {along_log_axis(60), {"1m"}},   {along_log_axis(600), {"10m"}},
        {along_log_axis(HOUR), {"1h"}}, {along_log_axis(6 * HOUR), {"6h"}},
        {along_log_axis(DAY), {"1d"}},  {along_log_axis(7 * DAY), {"7d"}},
    };
    RwAxes axes = {"Jobs finished within a time",
                   "time from submission",
                   "%",
                   100,
                   ticks,
                   G_N_ELEMENTS(ticks)};
    g_autofree RwSeries *series = g_new(RwSeries, report->scores->len);
    for (guint i = 0; i < report->scores->len; i++)
        series[i] = share_finished(report, report->scores->pdata[i]);
    rw_chart_lines(html, &axes, series, report->scores->len);
}

/* The time that the charts over time cover. Each point is the mean over its slice of that. */
typedef struct {
    double start, seconds;
} Period;

static void add_over_time(RwSeries *series, Period period, double from, double to, double amount)
{
    double first = (from - period.start) / period.seconds * RW_CHART_POINTS;
    double last = (to - period.start) / period.seconds * RW_CHART_POINTS;
    for (int point = (int)first; point < last && point < RW_CHART_POINTS; point++)
        series->y[point] += amount * (fmin(last, point + 1) - fmax(first, point));
}

static RwSeries cores_in_use(const RwReport *report, const RwScore *score, Period period)
{
    RwSeries series = {score->policy};
    for (guint i = 0; i < score->schedule->len; i++) {
        const RwStretch *stretch = &g_array_index(score->schedule, RwStretch, i);
        add_over_time(&series, period, stretch->start, stretch->end,
                      100.0 * stretch->ranks / report->cores);
    }
    return series;
}

static RwSeries jobs_waiting(const RwReport *report, const RwScore *score, Period period)
{
    RwSeries series = {score->policy};
    for (guint i = 0; i < report->workload->jobs->len; i++)
        add_over_time(&series, period, score->fates[i].submit, score->fates[i].start, 1);
    return series;
}

static size_t mark_period(Period period, RwTick *ticks)
{
    static const struct {
        double seconds;
        char letter;
    } units[] = {{DAY, 'd'}, {HOUR, 'h'}, {60, 'm'}, {1, 's'}};
    size_t unit = 0, count = 0;
    while (unit + 1 < G_N_ELEMENTS(units) && period.seconds < 4 * units[unit].seconds)
        unit++;
    double length = period.seconds / units[unit].seconds;
    double step = rw_chart_round_up(length / (MOST_TICKS - 1));
    for (; count < MOST_TICKS && (double)count * step <= length; count++) {
        double at = (double)count * step;
        ticks[count] = (RwTick){at / length, rw_text("%g%c", at, units[unit].letter)};
    }
    return count;
}

static void plot_over_time(const RwReport *report, FILE *html)
{
    const RwScore *ours = report->subject, *theirs = report->baseline;
    Period period = {rw_workload_job(report->workload, 0)->ask.submit,
                     fmax(ours->figures[RW_FIGURE_MAKESPAN], theirs->figures[RW_FIGURE_MAKESPAN])};
    RwTick ticks[MOST_TICKS];
    size_t n_ticks = mark_period(period, ticks), count = ours == theirs ? 1 : 2;
    const char *since = "time from the first submission";
    rw_chart_lines(
        html, &(RwAxes){"Cores in use", since, "%", 100, ticks, n_ticks},
        (RwSeries[]){cores_in_use(report, ours, period), cores_in_use(report, theirs, period)},
        count);
    rw_chart_lines(
        html, &(RwAxes){"Jobs waiting", since, "", 0, ticks, n_ticks},
        (RwSeries[]){jobs_waiting(report, ours, period), jobs_waiting(report, theirs, period)},
        count);
}

void rw_report_write_plots(const RwReport *report, FILE *html)
{
    plot_means(report, html);
    plot_sizes_given(report, html);
    plot_distribution(report, html);
    if (report->subject != report->baseline)
        plot_by_size(report, html);
    plot_over_time(report, html);
}
