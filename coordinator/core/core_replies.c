/* Unfinished jobs as people see them, with reasons and estimates. */
#include "coordinator/core/core_internal.h"
#include "coordinator/core/policy/explain.h"
#include "coordinator/core/power/meter.h"

enum {
    /* In a list, jobs are weighed as far back as this over the number of nodes. */
    WEIGHED_IN_LIST = 10000
};

void rw_core_forecast(const RwCore *core, double now)
{
    rw_policy_forecast(core->policy, now);
    rw_holds_forecast(core->holds, core->cluster, now);
}

char *rw_core_explain_wait(const RwCore *core, const RwJob *job, double now)
{
    const char *earlier = job->record->reason;
    g_autofree char *wait =
        rw_holds_explain(core->holds, job, now) ?: rw_explain_wait(job, core->cluster, now);
    return g_strconcat(earlier, *earlier != '\0' ? "; " : "", wait, NULL);
}

Rw__Job *rw_core_describe(const RwCore *core, const RwJob *job, double now)
{
    Rw__Job *shown = rw_record_publish(job->record);
    shown->progress = job->progress.done;
    shown->energy = shown->energy ?: rw_meter_energy(job);
    if (rw_job_is_in_line(job))
        RW_REPLACE(shown->decision,
                   rw_policy_foresee(core->policy, rw_core_find(core, shown->id), now));
    else if (shown->state == RW__JOB__STATE__QUEUED)
        rw_core_forecast(core, now);
    if (shown->state == RW__JOB__STATE__QUEUED) {
        rw_take_string(&shown->reason, rw_core_explain_wait(core, job, now));
        shown->estimated_start_time = job->waiting.start_time;
    }
    return shown;
}

Rw__Job *rw_core_describe_in_list(const RwCore *core, RwJob *job, double now)
{
    if (rw_job_is_in_line(job))
        rw_policy_locate(core->policy, job, now);
    if (!rw_job_is_in_line(job) ||
        (uint64_t)job->waiting.position * core->cluster->nodes->len <= WEIGHED_IN_LIST)
        return rw_core_describe(core, job, now);
    Rw__Job *shown = rw_record_publish(job->record);
    bool stuck = rw_policy_is_stuck(core->policy, job);
    rw_take_string(&shown->reason, rw_explain_briefly(job, stuck, now));
    shown->estimated_start_time = stuck ? 0 : job->waiting.start_time;
    return shown;
}

static bool is_queued(const RwJob *job)
{
    return job->record->state == RW__JOB__STATE__QUEUED;
}

GPtrArray *rw_core_list_waiting(const RwCore *core, guint most, double now)
{
    rw_core_forecast(core, now);
    GPtrArray *waiting = rw_policy_list_foreseen(core->policy);
    g_autoptr(GPtrArray) jobs = rw_core_list(core);
    for (guint i = 0; i < jobs->len && waiting->len < most; i++)
        if (is_queued(jobs->pdata[i]) && !rw_policy_has_foreseen(core->policy, jobs->pdata[i]))
            g_ptr_array_add(waiting, jobs->pdata[i]);
    g_ptr_array_set_size(waiting, (int)MIN(waiting->len, most));
    return waiting;
}

const RwJob *rw_core_oldest_waiting(const RwCore *core)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(core);
    RW_EACH (RwJob, job, jobs)
        if (is_queued(job))
            return job;
    return NULL;
}
