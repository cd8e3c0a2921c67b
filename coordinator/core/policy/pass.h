/* One scheduling pass: weighs each job in its turn. The first that must wait gets the reservation,
 * and later ones start only around it. */
#pragma once
#include "coordinator/core/policy/sizing.h"
#include "coordinator/core/queue/queue.h"

typedef struct {
    RwCluster *cluster;
    RwQueue *queue;
    const RwDemand *demand;
    const GPtrArray *resizable; /* of RwJob: those of the holders that are */
    double now;
} RwPass;

typedef struct {
    /* Must have the job leave the queue and claim the allocation. Borrows both messages. */
    void (*start)(RwJob *job, Rw__Allocation *allocation, Rw__Decision *decision, void *data);
    /* Makes the offer, if it can be made. `rooms` is as for rw_resize_place. */
    void (*resize)(RwJob *job, uint32_t ranks, const uint32_t *rooms, const char *reason,
                   void *data);
    void *data;
} RwActions;

/* Returns whether it ran out of effort, and another should follow. */
bool rw_pass_run(const RwPass *pass, const RwActions *actions);

/* Weighs a queued job as a pass would, given the forecast in its `waiting`, and brings that into
 * line with the choice. Fails if no size fits. Unless it is NULL, `allocation` is set to where the
 * job would go: now, or if it must wait, on an idle cluster. */
bool rw_pass_preview(const RwPass *pass, RwJob *job, RwSizing *sizing, Rw__Allocation **allocation);
