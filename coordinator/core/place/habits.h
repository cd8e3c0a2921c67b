/* What an app's runs teach about its use of memory and the network. */
#pragma once
#include "coordinator/core/cluster/cluster.h"
#include "coordinator/core/place/factors.h"

typedef struct {
    RwTraits traits;
    bool known;    /* stated or learned, rather than assumed */
    bool on_trial; /* little is known of the app, and a spread run would tell */
} RwAppetite;

RwAppetite rw_habits_appetite(const RwModel *model, const Rw__Request *request);

/* The request's own traffic, or what was recorded at this size, or NULL. */
const Rw__RecordedTraffic *rw_habits_traffic(const RwModel *model, const Rw__Request *request,
                                             uint32_t ranks);

/* Takes in a job that has succeeded, and adds each profile that changes to `changed`. */
void rw_habits_learn(const RwModel *model, const RwJob *job, const Rw__Outcome *outcome,
                     GPtrArray *changed);
