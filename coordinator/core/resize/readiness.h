/* When the scheduler may ask a running job to change its size. */
#pragma once
#include "coordinator/core/job/job.h"

/* Not while it is held, nor just after a start, a resize or a refusal, nor just before its end. */
bool rw_readiness_may_resize(const RwJob *job, double now);
/* When the next of the jobs that must rest may be resized again; INFINITY if none must. */
double rw_readiness_next_chance(const GPtrArray *jobs, double now);
/* The cores that the job has been asked to give up, unless its answer is overdue. */
int64_t rw_readiness_cores_coming(const RwJob *job, double now);
