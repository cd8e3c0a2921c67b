/* Turns the pods that a job is to have into a request that the core can place. No I/O. */
#pragma once
#include "coordinator/kube/welcome.h"

/* All borrowed. The pods are as the API server would admit them; a sized one has one rank. */
typedef struct {
    json_t *worker, *launcher; /* one of them may be NULL */
    bool launcher_has_ranks;
    bool shares;      /* gets no cores of its own, whatever it requests */
    uint32_t workers; /* without the launcher */
    uint32_t slots;
    json_t *per_slots; /* amounts that grow with a worker, if we size them; else NULL */
} RwShape;

/* The caller owns `pods` in both. That of the launcher is NULL unless it needs a seat apart. */
RwRules rw_shape_worker_rules(const RwShape *shape);
RwRules rw_shape_launcher_rules(const RwShape *shape);

/* `options` are the job's annotations, and `threads` the most that a core has on its nodes. */
Rw__Request *rw_shape_request(const RwShape *shape, const Rw__Request *options, uint32_t threads);

/* The most ranks that a namespace's ResourceQuotas leave room for. If that is under `wanted`,
 * `reason` is set to a sentence. */
uint32_t rw_shape_quota(const RwShape *shape, const GPtrArray *quotas, uint32_t threads,
                        uint32_t wanted, char **reason);
