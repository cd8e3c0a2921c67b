/* The jobs that a simulation or a replay submits, and what became of the rest of their file. */
#pragma once
#include "common/base.h"

/* What a scheduler may know of a job. Strings are never NULL, and times are in seconds. */
typedef struct {
    const char *id, *user, *app, *input, *batch;
    double submit;
    double time_limit; /* at `ranks`; 0 for none */
    uint32_t ranks, min_ranks, max_ranks;
    bool resizable;
} RwAsk;

/* What only the world may know. */
typedef struct {
    double seconds;     /* at the ranks that were asked for */
    double parallel;    /* the share of that time which more ranks divide */
    double logged_wait; /* below 0 if the file does not say */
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

#define RW_LEAST_PARALLEL 0.5
#define RW_MOST_PARALLEL 0.95

typedef struct {
    GArray *jobs; /* of RwWork */
    GStringChunk *strings;
    const char *format;
    bool has_curves;
    uint32_t logged_cores; /* 0 if the file does not say */
    uint32_t left_out[RW_LEFT_REASONS];
} RwWorkload;

RwWorkload *rw_workload_new(void);
void rw_workload_free(RwWorkload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwWorkload, rw_workload_free)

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
