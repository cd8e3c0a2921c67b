/* An unfinished job: its record, and what the scheduler has worked out about it. */
#pragma once
#include "coordinator/core/job/owner.h"
#include "coordinator/core/job/record.h"
#include "coordinator/core/job/sizes.h"
#include "coordinator/core/model/model.h"
#include "coordinator/core/model/pace.h"
#include "coordinator/core/power/state.h"

/* The least time, in seconds, for which a job is expected to go on. */
#define RW_MOMENT 1e-3
/* A larger size must be faster by this factor: less is noise, and the cores may be wanted. */
#define RW_WORTH_GROWING 0.98

enum {
    RW_RUNGS = 12
};

/* What the last forecast made of a job that waits. */
typedef struct {
    uint32_t position; /* from 1; 0 if no forecast has seen the job */
    uint32_t ranks;    /* the size that it is likely to get; 0 if none fits */
    double start_time;
    uint64_t behind; /* the serial of the job that has the reservation, if another; or 0 */
} RwWaiting;

typedef struct RwBatch RwBatch;

/* A job's place in the queue. */
typedef struct {
    GSequenceIter *in_line, *by_promotion;
    RwBatch *batch;
    int promotions;
    int64_t cores;     /* at its smallest size */
    double work;       /* in core-seconds, likewise */
    uint64_t stuck_in; /* the sweep of the queue that found no nodes for it, or 0 */
} RwTicket;

/* The fraction of its work that a job said it had done at some time. */
typedef struct {
    double done, time;
} RwMilestone;

typedef struct RwJob {
    uint64_t serial; /* the ID, as a number */
    Rw__Job *record;
    RwSizes sizes;
    RwOwner *owner;

    RwCurve curve;
    uint64_t model_version;    /* that the curve was predicted from */
    uint32_t fewest_by_memory; /* fewer ranks would each need more memory than they can count on */
    RwPace rungs[RW_RUNGS];    /* a ladder of its sizes, with their run times */
    size_t n_rungs;
    GList in_rotation; /* among the jobs whose curves are kept fresh */

    double waiting_since;
    RwTicket ticket;
    RwWaiting waiting;
    uint32_t share; /* during a pass: the ranks that running jobs make room for, or 0 */

    double expected_end;  /* while it holds cores; set through the cluster */
    double charged_until; /* its owner has paid for its cores until then */
    bool trial;           /* its size was chosen to learn from */

    RwMilestone progress;       /* the latest; zeroes if it has never said */
    RwMilestone first_progress; /* the first since its size last changed; likewise */
    RwMilestone reckoned;       /* by its run times, when its size last changed; likewise */
    RwPaces paces;
    double no_growth_until;

    char *obstacle;         /* what keeps its pods from being made, such as a quota; or NULL */
    uint32_t yielded;       /* how often it has let a better neighbour go first */
    Rw__Encounter *company; /* who has shared its memory bandwidth so far, or NULL */
    RwJobPower power;
} RwJob;

/* Takes the record, whose request must have been admitted. Its pods may not change from now on. */
RwJob *rw_job_new(Rw__Job *record);
void rw_job_free(RwJob *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwJob, rw_job_free)

static inline const Rw__Request *rw_job_request(const RwJob *job)
{
    return job->record->request;
}

/* All that it holds, which during a resize is the larger of its two allocations. */
static inline const Rw__Allocation *rw_job_allocation(const RwJob *job)
{
    return rw_record_holding(job->record);
}

static inline bool rw_job_is_in_line(const RwJob *job)
{
    return job->ticket.in_line != NULL;
}

static inline int64_t rw_job_cores(const RwJob *job, uint32_t ranks)
{
    return (int64_t)ranks * rw_job_request(job)->cores_per_rank;
}

static inline int64_t rw_job_held_cores(const RwJob *job)
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    return allocation != NULL ? rw_job_cores(job, allocation->ranks) : 0;
}

/* Whether the scheduler could resize it while it runs. */
static inline bool rw_job_is_resizable(const RwJob *job)
{
    const Rw__Request *request = rw_job_request(job);
    return request->resizable != RW__REQUEST__RESIZABLE__NO && job->sizes.min < job->sizes.max &&
           (request->pods == NULL || request->pods->ranks_per_worker == 0);
}

/* For a queued job: whether it takes the cores of the moment, counting on a resize to follow. */
static inline bool rw_job_starts_elastic(const RwJob *job)
{
    return rw_job_is_resizable(job) && job->ticket.batch == NULL;
}

bool rw_jobs_share_a_batch(const RwJob *a, const RwJob *b);

/* The smallest size worth weighing. */
uint32_t rw_job_fewest_ranks(const RwJob *job);
/* Allowed sizes from there up to `most`, at even ratios. Returns how many; 0 if `most` is too few.
 */
size_t rw_job_ladder(const RwJob *job, uint32_t most, uint32_t *ranks, size_t capacity);

/* What its place multiplies the run time of a job that holds cores by. */
static inline double rw_job_slowdown(const RwJob *job)
{
    double slowdown = rw_job_allocation(job)->slowdown;
    return slowdown > 0 ? slowdown : 1;
}

const Rw__Share *rw_job_share_on(const RwJob *job, const char *node);

/* The request's limit at this size, or 0 if it has none. */
double rw_job_time_limit(const RwJob *job, uint32_t ranks);
/* For how long the job is expected to hold its cores at this size. */
double rw_job_seconds(const RwJob *job, uint32_t ranks);
/* A time that it is unlikely to exceed; INFINITY if nothing is known of it. */
double rw_job_seconds_at_most(const RwJob *job, uint32_t ranks);
/* For a job that holds cores. Always above 0. */
double rw_job_seconds_left(const RwJob *job, double now);
/* For how long a resize is expected to keep it from working. */
double rw_job_pause(const RwJob *job);

/* Brings `rungs` and `reckoned` into line with its curve, paces and resizes. */
void rw_job_reckon(RwJob *job);
/* Takes in a report of a running job, which is newer than the last. */
void rw_job_note_progress(RwJob *job, RwMilestone progress);
