/* Places a job whose ranks live in pods. Ranks are numbered worker by worker, as a host file gives
 * them out, so a share's bindings fall into equal runs, one for each of its workers. */
#pragma once
#include "coordinator/core/pods/pods.h"

/* As rw_place, once the launcher is seated. */
Rw__Allocation *rw_workers_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                                 const uint32_t *rooms);

/* Whether a resize keeps the job's pods. Each then keeps a rank, and all it requests but CPU. */
static inline bool rw_workers_stay(const Rw__Request *request)
{
    return request->pods != NULL && request->resizable == RW__REQUEST__RESIZABLE__MEMORY;
}

/* Takes ranks and their bindings out of the allocation, whose workers are of no fixed size. */
bool rw_workers_shrink(Rw__Allocation *allocation, const Rw__Request *request, uint32_t surplus,
                       GError **error);
/* Sets the resources of a share whose ranks have changed. `before` is NULL if it is new. */
void rw_workers_recount(Rw__Share *share, const Rw__Share *before, const Rw__Request *request,
                        const RwNode *node);
