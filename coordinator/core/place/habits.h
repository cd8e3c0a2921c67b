/* What an app's runs teach about its use of memory and the network.
 *
 * Its appetite for bandwidth is inferred from how its run times, and its neighbours', change with
 * the load on their memory. Counters add to that evidence where a node has them. */
#pragma once
#include "coordinator/core/cluster.h"

/* In GB/s for each core. */
typedef struct {
    double gbs;
    bool known;    /* stated or learned, rather than assumed */
    bool on_trial; /* the app has only run packed, and a spread run would tell */
} RwAppetite;

RwAppetite rw_habits_appetite(const RwModel *model, const Rw__Request *request);

/* The request's own traffic, or what was recorded at this size, or NULL. */
const Rw__RecordedTraffic *rw_habits_traffic(const RwModel *model, const Rw__Request *request,
                                             uint32_t ranks);

/* Takes in a job that has succeeded, and adds each profile that changes to `changed`. */
void rw_habits_learn(const RwModel *model, const RwJob *job, const Rw__Outcome *outcome,
                     GPtrArray *changed);
