/* Divides cores among jobs that can change their size: each core goes where it speeds up a job the
 * most. A running job keeps its size unless another would make up for the pause. */
#pragma once
#include "coordinator/core/policy/demand.h"

typedef struct {
    RwJob *job;
    uint32_t ranks; /* the fewest that it must have; afterwards, what it gets */
    uint32_t most;
} RwClaimant;

/* Hands out up to `spare` cores, beyond those that the claimants must have. */
void rw_divide(RwClaimant *claimants, size_t count, int64_t spare, const RwPrice *price,
               double now);
