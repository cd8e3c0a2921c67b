#include "tools/simulate/pace.h"

/* A live job is ended at its limit, which many a logged one reached, and a process takes the same
 * time to start at any speed. */
static const double GRACE_SECONDS = 1;

/* A digest keeps a name within the coordinator's limit. */
static const char *private_name(RwWorkload *paced, const char *replay, const char *name)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, name, -1);
    g_autofree char *text = g_strdup_printf("replay-%.8s-%.12s", replay, digest);
    return g_string_chunk_insert_const(paced->strings, text);
}

/* The coordinator would name an app and an input that are left empty. These names teach it as much
 * as the empty ones teach a simulated core. */
static void rename_job(RwWorkload *paced, const char *replay, guint index)
{
    RwAsk *ask = &rw_workload_job(paced, index)->ask;
    g_autofree char *own = g_strdup_printf("job %u", index);
    g_autofree char *alike = g_strdup_printf("%u ranks for %g s", ask->ranks, ask->time_limit);
    ask->app = private_name(paced, replay, *ask->app != '\0' ? ask->app : own);
    if (*ask->input == '\0')
        ask->input = g_string_chunk_insert_const(paced->strings, alike);
    if (*ask->batch != '\0')
        ask->batch = private_name(paced, replay, ask->batch);
}

RwWorkload *rw_pace_workload(const RwWorkload *workload, double speed)
{
    RwWorkload *paced = rw_workload_copy(workload);
    g_autofree char *replay = g_uuid_string_random();
    double origin = rw_workload_job(workload, 0)->ask.submit;
    for (guint i = 0; i < paced->jobs->len; i++) {
        RwWork *work = rw_workload_job(paced, i);
        rename_job(paced, replay, i);
        work->ask.user = "";
        work->ask.submit = (work->ask.submit - origin) / speed;
        work->truth.logged_end = (work->truth.logged_end - origin) / speed;
        work->truth.seconds /= speed;
        if (work->ask.time_limit > 0)
            work->ask.time_limit =
                MIN(work->ask.time_limit / speed + GRACE_SECONDS, RW_LONGEST_LIMIT);
    }
    return paced;
}

void rw_pace_add_overhead(RwWorkload *paced, double seconds)
{
    for (guint i = 0; i < paced->jobs->len; i++) {
        RwTruth *truth = &rw_workload_job(paced, i)->truth;
        truth->parallel *= truth->seconds / (truth->seconds + seconds);
        truth->seconds += seconds;
    }
}

void rw_pace_restore(GArray *schedule, const RwWorkload *workload, double speed)
{
    double origin = rw_workload_job(workload, 0)->ask.submit;
    for (guint i = 0; i < schedule->len; i++) {
        RwStretch *stretch = &g_array_index(schedule, RwStretch, i);
        stretch->submit = origin + stretch->submit * speed;
        stretch->start = origin + stretch->start * speed;
        stretch->end = origin + stretch->end * speed;
    }
}
