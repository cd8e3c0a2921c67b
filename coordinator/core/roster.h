/* Jobs in the order of their IDs, so that a list of them all needs no sorting. */
#pragma once
#include "coordinator/core/job/job.h"

typedef struct RwRoster RwRoster;

RwRoster *rw_roster_new(void);
void rw_roster_free(RwRoster *roster);

/* Borrows the job. */
void rw_roster_add(RwRoster *roster, RwJob *job);
void rw_roster_remove(RwRoster *roster, const RwJob *job);
GPtrArray *rw_roster_list(const RwRoster *roster);
