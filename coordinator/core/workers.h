/* Places a job whose ranks live in pods. Ranks are numbered worker by worker, as a host file gives
 * them out, so a share's bindings fall into equal runs, one for each of its workers. */
#pragma once
#include "coordinator/core/pods.h"

/* As rw_place, once the launcher is seated. */
Rw__Allocation *rw_workers_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                                 const uint32_t *rooms);
