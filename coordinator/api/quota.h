/* Keeps one user of the system-wide service from taking the memory or the disk that all need. */
#pragma once
#include "coordinator/engine/engine.h"

typedef struct RwQuota RwQuota;

/* From now on it drops a user's oldest logs when theirs take too much. `log_limit` is that of one
 * job. Expects to be in the state directory. */
RwQuota *rw_quota_new(RwEngine *engine, uint32_t most_jobs, uint64_t log_limit);
void rw_quota_free(RwQuota *quota);

/* For an array of Rw__JobEvent__Submitted. */
bool rw_quota_charge(RwQuota *quota, const char *user, GPtrArray *submissions, GError **error);
