/* Decides how far to slow one job, from what slowing it has been seen to save and to cost. It has
 * no clock and no I/O, and does not know whether it turns a power cap or a frequency.
 *
 * The job runs free for a few seconds now and then, and the stretch between two such references is
 * judged against both. The references are timed by the wall clock, so that all nodes of a job take
 * them together: otherwise each would take the others' slowdown for the job's own pace. */
#pragma once
#include "common/base.h"

/* What the job did between two signs of progress. */
typedef struct {
    double start, end; /* Unix seconds */
    double rate;       /* work a second, in any unit */
    double watts;
    double lag; /* by how many seconds the rate may be older than that */
} RwSpan;

typedef struct {
    double allowed;     /* the slowdown of the whole job, as a fraction */
    double lowest;      /* the lowest level that the control has */
    double sensitivity; /* as in Rw__Energy, and 1 if unknown; it only guides the first steps */
    /* The highest of its nodes' proposals, or 0 for a job on one node. One slow node holds up all,
     * so they save energy only by slowing down together. */
    double agreed;
} RwTerms;

typedef struct {
    /* The fraction of its free power or frequency that the job is to have. */
    double level;
    double proposal; /* what this node would choose, between references */
    double slowdown; /* at the level */
    /* Over the whole job: the best estimate, and the most that it is likely to be. */
    double lost_seconds, most_lost_seconds;
    bool worthwhile; /* false while no level would save energy */
} RwVerdict;

typedef struct RwGovernor RwGovernor;

RwGovernor *rw_governor_new(void);
void rw_governor_free(RwGovernor *governor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwGovernor, rw_governor_free)

/* The caller puts the verdict's level in force at `now`. */
RwVerdict rw_governor_step(RwGovernor *governor, RwTerms terms, RwSpan span, double now);
/* The job runs free from `now`, and what was measured no longer applies. Its losses stand. */
RwVerdict rw_governor_interrupt(RwGovernor *governor, double now);

/* Before anything is measured. Power falls about twice as fast as the clock. */
static inline double rw_guess_slowdown(double sensitivity, double level)
{
    return sensitivity / 2 * (1 / level - 1);
}

/* The most of its time that a job can lose at a level. A power cap takes more than its share from
 * the cores, since the rest of the package goes on drawing. */
static inline double rw_worst_loss(double level)
{
    return 1 - level * level;
}
