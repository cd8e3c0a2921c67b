#include "tools/simulate/study.h"

#include <math.h>

/* Known by its address, so a log may have a user of this name. */
static const char USER[] = "(campaign)";

bool rw_study_has(const RwWork *work)
{
    return work->truth.submitter == USER;
}

void rw_study_add(RwWorkload *workload, const RwWorkload *campaign, double after)
{
    double shift =
        rw_workload_job(workload, 0)->ask.submit + after - rw_workload_job(campaign, 0)->ask.submit;
    for (guint i = 0; i < campaign->jobs->len; i++) {
        RwWork work = *rw_workload_job(campaign, i);
        g_autofree char *id = g_strconcat("campaign-", work.ask.id, NULL);
        work.ask.id = id;
        rw_workload_keep_names(workload, &work.ask);
        work.ask.user = work.truth.submitter = USER;
        work.ask.resizable = true;
        work.ask.submit += shift;
        work.truth.logged_end += shift;
        g_array_append_val(workload->jobs, work);
    }
    rw_workload_sort(workload);
}

RwWorkload *rw_study_make_rigid(const RwWorkload *workload)
{
    RwWorkload *rigid = rw_workload_copy(workload);
    for (guint i = 0; i < rigid->jobs->len; i++) {
        RwWork *work = rw_workload_job(rigid, i);
        if (!rw_study_has(work))
            continue;
        work->ask.min_ranks = work->ask.max_ranks = work->ask.ranks;
        work->ask.resizable = false;
    }
    return rigid;
}

static RwSpan span_of_campaign(const RwWorkload *workload, const RwScore *score)
{
    RwSpan span = RW_EMPTY_SPAN;
    for (guint i = 0; i < workload->jobs->len; i++)
        if (rw_study_has(rw_workload_job(workload, i)))
            rw_span_include(&span, &score->fates[i]);
    return span;
}

static double core_seconds_of_campaign(const RwWorkload *workload, const GArray *schedule)
{
    double sum = 0;
    for (guint i = 0; i < schedule->len; i++) {
        const RwStretch *stretch = &g_array_index(schedule, RwStretch, i);
        if (rw_study_has(rw_workload_job(workload, stretch->job)))
            sum += (stretch->end - stretch->start) * stretch->ranks;
    }
    return sum;
}

/* The indexes of other users' jobs that were submitted within the span. */
static GArray *list_others(const RwWorkload *workload, const RwScore *score, RwSpan span)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < workload->jobs->len; i++) {
        double submit = score->fates[i].submit;
        if (!rw_study_has(rw_workload_job(workload, i)) && submit >= span.from && submit <= span.to)
            g_array_append_val(jobs, i);
    }
    return jobs;
}

static double mean_turnaround(const RwScore *score, const GArray *jobs)
{
    double sum = 0;
    for (guint i = 0; i < jobs->len; i++)
        sum += rw_score_turnaround(score, g_array_index(jobs, guint, i));
    return jobs->len > 0 ? sum / jobs->len : NAN;
}

static RwStudyRun measure(const RwWorkload *workload, const RwScore *score, const GArray *others,
                          const GArray *meanwhile)
{
    RwSpan span = span_of_campaign(workload, score);
    return (RwStudyRun){span.to - span.from, core_seconds_of_campaign(workload, score->schedule),
                        mean_turnaround(score, others), mean_turnaround(score, meanwhile)};
}

RwStudy rw_study_compare(const RwWorkload *workload, const RwScore *rigid, const RwScore *resizable)
{
    g_autoptr(GArray) others = list_others(workload, rigid, (RwSpan){-INFINITY, INFINITY});
    g_autoptr(GArray) meanwhile = list_others(workload, rigid, span_of_campaign(workload, rigid));
    return (RwStudy){measure(workload, rigid, others, meanwhile),
                     measure(workload, resizable, others, meanwhile),
                     workload->jobs->len - others->len, meanwhile->len};
}
