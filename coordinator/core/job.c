#include "coordinator/core/job.h"

RwJob *rw_job_new(Rw__Job *record, const RwModel *model)
{
    const Rw__Request *request = record->request;
    RwJob *job = g_new0(RwJob, 1);
    job->serial = g_ascii_strtoull(record->id, NULL, 10);
    job->record = record;
    job->curve = rw_model_predict(model, request);
    rw_sizes_init(&job->sizes, request->min_ranks, request->max_ranks, request->sizes, NULL);
    return job;
}

void rw_job_free(RwJob *job)
{
    rw_sizes_clear(&job->sizes);
    rw_message_free(job->record);
    g_free(job->obstacle);
    g_free(job);
}

const Rw__Share *rw_job_share_on(const RwJob *job, const char *node)
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    for (size_t i = 0; allocation != NULL && i < allocation->n_shares; i++)
        if (g_str_equal(allocation->shares[i]->node, node))
            return allocation->shares[i];
    return NULL;
}

double rw_job_time_limit(const RwJob *job, uint32_t ranks)
{
    const Rw__Request *request = rw_job_request(job);
    return request->time_limit * MAX(1, (double)request->preferred_ranks / ranks);
}

double rw_job_seconds(const RwJob *job, uint32_t ranks)
{
    double seconds = rw_curve_seconds(&job->curve, ranks);
    double limit = rw_job_time_limit(job, ranks);
    return limit > 0 ? MIN(seconds, limit) : seconds;
}

double rw_job_seconds_left(const RwJob *job, double now)
{
    const Rw__Job *record = job->record;
    double elapsed = record->start_time > 0 ? MAX(now - record->start_time, 0) : 0;
    double left = rw_job_seconds(job, record->ranks) - elapsed;
    /* The further a job has overrun its estimate, the longer it is likely to go on. */
    if (left < 0)
        left = record->time_limit > 0 ? MIN(-left, record->time_limit - elapsed) : -left;
    return MAX(left, 1e-3);
}
