/* The life of a job in the core, as MPIJobs and gangs both lead it. */
#pragma once
#include "coordinator/kube/shape.h"
#include "coordinator/kube/work.h"

/* Sees to it that the work waits in the core as a job of this shape, in place of any that waited
 * as another. `options` are its annotations. */
bool rw_attempt_queue(RwWork *work, const RwShape *shape, const Rw__Request *options,
                      GError **error);
/* Makes a job of the pods that a lost database knew of, if they are all there. */
void rw_attempt_adopt(RwWork *work, const RwShape *shape, const Rw__Request *options,
                      const GPtrArray *pods);

/* Has nodes say what room they have for more workers of a job that did not wait here. */
void rw_attempt_follow_workers(RwWork *work, const RwShape *shape);

/* A sentence if the namespace's quotas have no room for the waiting job, else NULL. */
char *rw_attempt_check_quota(RwWork *work, const RwShape *shape);
/* Keeps the waiting job from starting, or with NULL lets it. */
void rw_attempt_obstruct(RwWork *work, const char *obstacle);
/* Why it waits, if it is time to say so again; else NULL. */
char *rw_attempt_explain_wait(RwWork *work);
/* Its size, and each pod's ranks and cores. */
char *rw_attempt_explain_place(const RwWork *work);

/* Stumbles if one of the pods has been turned away for good. */
void rw_attempt_check_refusals(RwWork *work, const GPtrArray *pods);
/* Condemns a job that is cancelled or over its time limit. */
void rw_attempt_check_limits(RwWork *work);
void rw_attempt_start(RwWork *work, double time);

/* Whether no write is under way, and none of the pods can still be using its room. */
bool rw_attempt_is_over(const RwWork *work, const GPtrArray *pods);
void rw_attempt_requeue(RwWork *work);
void rw_attempt_end(RwWork *work, const Rw__Outcome *outcome);
/* Ends the job, if there is one, as cancelled. */
void rw_attempt_drop(RwWork *work, const char *reason);
