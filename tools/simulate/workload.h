/* The jobs that a simulation or a replay submits, and what became of the rest of their file. */
#pragma once
#include "common/message.h"

/* What a scheduler may know of a job. Strings are never NULL, and times are in seconds. */
typedef struct {
    const char *id, *user, *app, *input, *batch;
    double submit;
    double time_limit; /* at `ranks`; 0 for none */
    uint32_t ranks, min_ranks, max_ranks;
    bool resizable;
} RwAsk;

/* The request borrows the ask's strings. */
Rw__Request rw_ask_to_request(const RwAsk *ask);

/* What only the world may know. */
typedef struct {
    double seconds;        /* at the ranks that were asked for */
    double parallel;       /* the share of that time which more ranks divide */
    double logged_wait;    /* below 0 if the file does not say */
    double logged_end;     /* with no wait, in that case */
    const char *submitter; /* the user in the file, whoever comes to own the job */
} RwTruth;

typedef struct {
    RwAsk ask;
    RwTruth truth;
} RwWork;

typedef enum {
    RW_LEFT_STEP,
    RW_LEFT_REPEATED,
    RW_LEFT_NEVER_STARTED,
    RW_LEFT_UNFINISHED,
    RW_LEFT_NO_RUN_TIME,
    RW_LEFT_NO_CORES,
    RW_LEFT_NO_SUBMIT_TIME,
    RW_LEFT_TOO_LARGE,
    RW_LEFT_REASONS
} RwLeftOut;

typedef struct {
    const char *key, *phrase;
} RwLeftOutName;

extern const RwLeftOutName rw_left_out_names[RW_LEFT_REASONS];

/* A log has one size for each job, so its range and its curve have to be made up. */
typedef struct {
    double flexible; /* the share of jobs that get a range */
    int spread;      /* from ranks / spread to ranks * spread */
    int seed;
} RwAssumptions;

/* Logs spell "no limit" as a longer one. */
#define RW_LONGEST_LIMIT (10 * 365 * 86400.0)

#define RW_LEAST_PARALLEL 0.5
#define RW_MOST_PARALLEL 0.95

typedef struct {
    GArray *jobs; /* of RwWork */
    GStringChunk *strings;
    const char *format;
    bool has_curves;
    bool feedback; /* see submitters.h */
    bool scaled;
    uint32_t logged_cores; /* 0 if the file does not say */
    uint32_t left_out[RW_LEFT_REASONS];
} RwWorkload;

RwWorkload *rw_workload_new(void);
void rw_workload_free(RwWorkload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwWorkload, rw_workload_free)

/* The copy borrows the strings of the jobs. */
RwWorkload *rw_workload_copy(const RwWorkload *workload);
/* Points the ask at the workload's own copies of its strings, which but for the ID may be NULL. */
void rw_workload_keep_names(RwWorkload *workload, RwAsk *ask);
/* By submission. Jobs of one moment keep their order. */
void rw_workload_sort(RwWorkload *workload);

/* Keeps `most` jobs after the first `skip` to be submitted, of which there must be that many. */
void rw_workload_cut(RwWorkload *workload, guint skip, guint most);

/* Gives each job the share of `cores` that it had of the logged cores. Its times make up for the
 * rounding to whole cores, so the load stays the same. */
void rw_workload_scale(RwWorkload *workload, uint32_t cores);

/* Leaves out the jobs that can never fit, gives the others curves if the file had none, and puts
 * them in order of submission. */
void rw_workload_prepare(RwWorkload *workload, uint32_t cores, const RwAssumptions *assumptions);

/* Such as "3 job steps, 1 with no run time". Empty if every record was taken. */
char *rw_workload_describe_left_out(const RwWorkload *workload);

static inline RwWork *rw_workload_job(const RwWorkload *workload, guint index)
{
    return &g_array_index(workload->jobs, RwWork, index);
}

static inline double rw_work_seconds(const RwWork *work, uint32_t ranks)
{
    double parallel = work->truth.parallel;
    return work->truth.seconds * (1 - parallel + parallel * work->ask.ranks / ranks);
}
