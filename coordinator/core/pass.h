/* One scheduling pass: weighs each job in its turn. The first that must wait gets the reservation,
 * and later ones start only around it. */
#pragma once
#include "coordinator/core/queue.h"
#include "coordinator/core/sizing.h"

typedef struct {
    RwCluster *cluster;
    RwQueue *queue;
    const RwDemand *demand;
    double now;
} RwPass;

/* Must have the job leave the queue and claim the allocation. Borrows both messages. */
typedef void (*RwStartFunc)(RwJob *job, Rw__Allocation *allocation, Rw__Decision *decision,
                            void *data);

void rw_pass_run(const RwPass *pass, RwStartFunc start, void *data);

/* Weighs a queued job as a pass would, given the forecast in its `waiting`, and brings that into
 * line with the choice. Fails if no size fits. Unless it is NULL, `allocation` is set to where the
 * job would go: now, or if it must wait, on an idle cluster. */
bool rw_pass_preview(const RwPass *pass, RwJob *job, RwSizing *sizing, Rw__Allocation **allocation);
