/* Which waiting jobs are kept out of the queue: those that a user holds, those that wait for other
 * jobs to succeed, and those of a batch that has as many under way as it may.
 *
 * None of this is stored. It follows from the unfinished jobs alone, since a job ends in the same
 * turn as one that it waited for in vain. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

typedef struct RwHolds RwHolds;

/* Borrows the core's table from ID to RwJob. */
RwHolds *rw_holds_new(GHashTable *jobs);
void rw_holds_free(RwHolds *holds);

/* For every job as it enters the core, in order of ID, and as it goes. */
void rw_holds_add(RwHolds *holds, RwJob *job);
void rw_holds_remove(RwHolds *holds, RwJob *job);

/* For a job on its way into the queue. One with any condition is kept, until a review at least. */
bool rw_holds_keep(RwHolds *holds, RwJob *job);
/* For a job that stops waiting. Returns whether it was kept. */
bool rw_holds_drop(RwHolds *holds, RwJob *job);
size_t rw_holds_count(const RwHolds *holds);

/* Without a reason the job is no longer kept, and must be queued. With one it must be ended. */
typedef void (*RwVerdictFunc)(RwJob *job, const char *hopeless, void *data);

/* Call it before each pass, and before ended jobs are removed. `any_failed` says whether one of
 * those did not succeed. */
void rw_holds_review(RwHolds *holds, bool any_failed, RwVerdictFunc verdict, void *data);

/* Estimates when each job that is kept will start, from the forecast for the queue. It leaves out
 * how long a job will then queue behind other batches, so it errs early. */
void rw_holds_forecast(RwHolds *holds, const RwCluster *cluster, double now);

/* Why the job is kept, or NULL if it is not. */
char *rw_holds_explain(const RwHolds *holds, const RwJob *job, double now);
/* Why a job cannot run that waited for this one, which did not succeed. */
char *rw_holds_explain_hopeless(const Rw__Job *awaited);
