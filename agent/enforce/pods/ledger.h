/* What is known of each pinned pod: whether the kernel confirms its cpuset, and what it has used.
 */
#pragma once
#include "agent/enforce/pods/converge.h"
#include "agent/sensors/usage.h"

typedef struct RwLedger RwLedger;

RwLedger *rw_ledger_new(void);
void rw_ledger_free(RwLedger *ledger);

/* Takes in a pass. A cgroup that is being made or removed fails for a moment, so a failure counts
 * as a problem only if it lasts. Returns whether any cgroup failed. */
bool rw_ledger_update(RwLedger *ledger, const RwDivision *division, const GPtrArray *pins);

/* Charges what the pods of that pass have used since the last call. */
void rw_ledger_charge(RwLedger *ledger, const RwHierarchy *hierarchy, const GPtrArray *pins,
                      RwUsage *usage);

/* Adds one of a task's pods to its status. */
void rw_ledger_describe(const RwLedger *ledger, const Rw__Task__Pod *pod, Rw__TaskStatus *status);
