/* What the files behind core.h share. */
#pragma once
#include "coordinator/core/core.h"
#include "coordinator/core/policy/policy.h"
#include "coordinator/core/queue/holds.h"
#include "coordinator/core/roster.h"

struct RwCore {
    RwCluster *cluster;
    RwModel *model;
    GHashTable *jobs;   /* ID -> RwJob, owned */
    GHashTable *by_key; /* submitter's key -> RwJob */
    RwRoster *roster;
    RwPolicy *policy;
    RwHolds *holds;
    uint64_t last_serial;
    RwEffects effects;
};

#define EVENT(kind, field, value)                                                                  \
    ((Rw__JobEvent){PROTOBUF_C_MESSAGE_INIT(&rw__job_event__descriptor),                           \
                    .kind_case = RW__JOB_EVENT__KIND_##kind, .field = (value)})

/* Applies an event and adds it to the effects: one that leaves the job where it is, and one that
 * moves it among the holds, the queue and the cluster. */
void rw_core_note(RwCore *core, RwJob *job, Rw__JobEvent event, double now);
void rw_core_move(RwCore *core, RwJob *job, Rw__JobEvent event, double now);

/* Borrows both messages. The decision may be NULL. */
void rw_core_allocate(RwCore *core, RwJob *job, Rw__Allocation *allocation, Rw__Decision *decision,
                      double now);
/* From a job that has succeeded. */
void rw_core_learn(RwCore *core, const RwJob *job, const Rw__Outcome *outcome);
