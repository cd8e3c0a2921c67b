#include "coordinator/engine/efficiency.h"

#include <math.h>

#include "common/units.h"
#include "coordinator/store/archive.h"

/* A shorter job is mostly its start. */
static const double SHORTEST_JUDGED_SECONDS = 1;
/* One idle core of two is waste. */
static const double POOR_EFFICIENCY = 0.6;
static const double POOR_MEMORY_USE = 0.5, MEMORY_MARGIN = 1.25;
static const double LEAST_WASTED_BYTES = 128 << 20, MEBIBYTE = 1 << 20;

static char *advise_on_cores(const Rw__Job *job, double seconds)
{
    if (seconds < SHORTEST_JUDGED_SECONDS || job->cpu_efficiency >= POOR_EFFICIENCY)
        return NULL;
    double busy = job->cpu_seconds / seconds, held = busy / job->cpu_efficiency;
    if (busy < 0.25 || held < 1.5)
        return g_strdup_printf(
            "its cores were idle %.0f%% of the time, as when a program sleeps or "
            "waits for files%s",
            floor(100 * (1 - job->cpu_efficiency)), held < 1.5 ? "" : ", so fewer would do");
    return g_strdup_printf("it kept %.1f of its %.0f cores busy, so %s", busy, held,
                           job->request->cores_per_rank > 1
                               ? "check that it uses threads, or lower --cores-per-rank"
                               : "check that it runs in parallel, or lower -n");
}

/* A job that failed may have ended before it needed what it asked for. */
static char *advise_on_memory(const Rw__Job *job)
{
    const Rw__Request *request = job->request;
    double stated = (double)(request->memory + request->memory_per_rank * job->ranks);
    double peak = (double)job->peak_memory;
    if (job->state != RW__JOB__STATE__SUCCEEDED || peak == 0 || peak >= stated * POOR_MEMORY_USE ||
        stated - peak < LEAST_WASTED_BYTES)
        return NULL;
    bool whole = request->memory > 0;
    double enough = (peak * MEMORY_MARGIN + LEAST_WASTED_BYTES / 2) / (whole ? 1 : job->ranks);
    return g_strdup_printf("it used %s of the %s that it asked for, so try --memory%s %.0fM",
                           rw_bytes_text(job->peak_memory).text,
                           rw_bytes_text((uint64_t)stated).text, whole ? "" : "-per-rank",
                           ceil(enough / MEBIBYTE));
}

void rw_efficiency_assess(Rw__Job *job)
{
    double seconds = job->end_time - job->start_time;
    if (!rw_job_has_ended(job) || job->start_time == 0 || seconds <= 0 || job->cpu_seconds == 0)
        return;
    /* Sibling threads can add up to more than their core. */
    job->cpu_efficiency = MIN(job->cpu_seconds / rw_archive_core_seconds(job, 0, job->end_time), 1);
    g_autofree char *cores = advise_on_cores(job, seconds), *memory = advise_on_memory(job);
    rw_set_printf(&job->advice, "%s%s%s", cores ?: "", cores && memory ? "; " : "", memory ?: "");
}
