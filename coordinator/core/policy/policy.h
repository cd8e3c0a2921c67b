/* All that size and order depend on, kept up to date as jobs come and go: the queue, the owners,
 * the demand for cores, and each job's prediction. */
#pragma once
#include "coordinator/core/policy/pass.h"

typedef struct RwPolicy RwPolicy;

/* Borrows both. */
RwPolicy *rw_policy_new(RwCluster *cluster, const RwModel *model);
void rw_policy_free(RwPolicy *policy);

RwOwners *rw_policy_owners(const RwPolicy *policy);
uint32_t rw_policy_queue_length(const RwPolicy *policy);

/* Refuses an admitted request that could never stay within its owner's limit on cores. */
bool rw_policy_check_limit(RwPolicy *policy, const char *owner, const Rw__Request *request,
                           GError **error);

/* Takes the record. */
RwJob *rw_policy_new_job(RwPolicy *policy, Rw__Job *record);

/* A job that is queued enters the queue, and any other claims its allocation. It must leave before
 * its state or request changes. */
void rw_policy_enter(RwPolicy *policy, RwJob *job, double now);
void rw_policy_leave(RwPolicy *policy, RwJob *job, double now);

bool rw_policy_schedule(RwPolicy *policy, double now, const RwActions *actions);
double rw_policy_next_chance(const RwPolicy *policy, double now);

/* Sets `waiting` in the jobs at the head of the queue. In a long one it may lag behind the latest
 * few changes. */
void rw_policy_forecast(RwPolicy *policy, double now);
bool rw_policy_has_foreseen(const RwPolicy *policy, const RwJob *job);
/* Those jobs, by position. */
GPtrArray *rw_policy_list_foreseen(const RwPolicy *policy);
/* Sets `waiting` in one job in line, wherever it stands. */
void rw_policy_locate(RwPolicy *policy, RwJob *job, double now);
/* Whether a pass has lately found that no nodes suit it. */
bool rw_policy_is_stuck(const RwPolicy *policy, const RwJob *job);
/* Locates a job in line, and returns the sizes weighed for it; NULL if none fits. */
Rw__Decision *rw_policy_foresee(RwPolicy *policy, RwJob *job, double now);
/* What would become of a job that has not entered. */
Rw__Plan *rw_policy_plan(RwPolicy *policy, RwJob *job, double now, GError **error);
