/* An unfinished job: its record, and what the scheduler has worked out about it. */
#pragma once
#include "coordinator/core/model.h"
#include "coordinator/core/record.h"
#include "coordinator/core/sizes.h"

/* What the last pass made of a job that it left waiting. */
typedef struct {
    uint32_t position; /* from 1; 0 if no pass has seen the job */
    uint32_t ranks;    /* the size that it waits for; 0 if it was too far back to be weighed */
    double start_time;
    uint64_t behind; /* the serial of the job whose reservation holds it back, or 0 */
} RwWaiting;

typedef struct RwJob {
    uint64_t serial; /* the ID, as a number */
    Rw__Job *record;
    RwSizes sizes;
    RwCurve curve;
    RwWaiting waiting;
    char *obstacle; /* what keeps its pods from being made, such as a quota; or NULL */
} RwJob;

/* Takes the record, whose request must have been admitted. */
RwJob *rw_job_new(Rw__Job *record, const RwModel *model);
void rw_job_free(RwJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwJob, rw_job_free)

static inline const Rw__Request *rw_job_request(const RwJob *job)
{
    return job->record->request;
}

static inline const Rw__Allocation *rw_job_allocation(const RwJob *job)
{
    return rw_record_allocation(job->record);
}

const Rw__Share *rw_job_share_on(const RwJob *job, const char *node);

/* The request's limit at this size, or 0 if it has none. */
double rw_job_time_limit(const RwJob *job, uint32_t ranks);
/* For how long the job is expected to hold its cores at this size. */
double rw_job_seconds(const RwJob *job, uint32_t ranks);
/* For a job that holds cores. Always above 0. */
double rw_job_seconds_left(const RwJob *job, double now);
