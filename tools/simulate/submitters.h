/* The users of a workload: who submits which job next, and when. No clock and no I/O, so that a
 * simulation and a live replay have the same users.
 *
 * With feedback, each user submits their jobs in the logged order. A job follows those of its
 * user's jobs that ended, in the log, since the submission before it: it waits for each of them,
 * and then for as long as the user did. A job that follows none keeps its distance from the one
 * before. Without feedback, or without a user, a job comes at its logged time. */
#pragma once
#include "tools/simulate/workload.h"

typedef struct RwSubmitters RwSubmitters;

/* Borrows the workload, which must be in order of submission. */
RwSubmitters *rw_submitters_new(const RwWorkload *workload);
void rw_submitters_free(RwSubmitters *submitters);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwSubmitters, rw_submitters_free)

/* When the next job is due. INFINITY if none will be until another ends. */
double rw_submitters_next(const RwSubmitters *submitters);
/* The index of that job, which now counts as submitted. */
guint rw_submitters_take(RwSubmitters *submitters);
void rw_submitters_ended(RwSubmitters *submitters, guint job, double time);
