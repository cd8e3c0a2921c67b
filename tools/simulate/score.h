/* What a schedule meant for its users. */
#pragma once
#include <math.h>

#include "tools/simulate/schedule.h"

typedef enum {
    RW_FIGURE_TURNAROUND,
    RW_FIGURE_WAIT,
    RW_FIGURE_MAX_WAIT,
    RW_FIGURE_SLOWDOWN,
    RW_FIGURE_UTILISATION,
    RW_FIGURE_MAKESPAN,
    RW_FIGURE_BATCH, /* NAN if no job is in a batch */
    /* These two are NAN unless power is simulated. */
    RW_FIGURE_OVER_BUDGET,
    RW_FIGURE_ENERGY,
    RW_FIGURES
} RwFigure;

/* How one job fared. */
typedef struct {
    double submit, start, end;
    uint32_t ranks; /* at its start */
} RwFate;

/* From the first submission of some jobs to their last end. */
typedef struct {
    double from, to;
} RwSpan;

#define RW_EMPTY_SPAN ((RwSpan){INFINITY, -INFINITY})

static inline void rw_span_include(RwSpan *span, const RwFate *fate)
{
    *span = (RwSpan){fmin(span->from, fate->submit), fmax(span->to, fate->end)};
}

typedef struct {
    const char *policy;
    GArray *schedule;
    RwFate *fates; /* by job */
    double figures[RW_FIGURES];
} RwScore;

/* Takes the schedule, in which every job must have run. */
RwScore *rw_score_new(const char *policy, GArray *schedule, const RwWorkload *workload,
                      uint32_t cores);
void rw_score_free(RwScore *score);

static inline double rw_score_turnaround(const RwScore *score, guint job)
{
    return score->fates[job].end - score->fates[job].submit;
}
