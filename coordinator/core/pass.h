/* One scheduling pass: orders the queue, and weighs each job in turn. The first that must wait gets
 * the reservation, and later ones start only around it. */
#pragma once
#include "coordinator/core/cluster.h"

typedef struct {
    RwCluster *cluster;
    double usual_jobs; /* running and queued, averaged over a day */
    double now;
} RwPass;

/* Must have the job claim the allocation. Borrows both messages. */
typedef void (*RwStartFunc)(RwJob *job, Rw__Allocation *allocation, Rw__Decision *decision,
                            void *data);

/* Calls `start` for each job that starts now, and updates `waiting` in the others. `start` may
 * change the queue. */
void rw_pass_run(const RwPass *pass, const GPtrArray *queue, RwStartFunc start, void *data);

/* What a pass would make of one more job. */
Rw__Plan *rw_pass_plan(const RwPass *pass, const GPtrArray *queue, RwJob *job, GError **error);
