/* A node's measurements as placement needs them, with assumptions for those that are absent. */
#pragma once
#include "coordinator/core/cluster/node.h"

/* In GB/s. */
typedef struct {
    double own, others;
} RwBandwidthUse;

/* What a domain's memory can deliver, in GB/s. Always above 0. */
double rw_gauge_bandwidth(const RwNode *node, uint32_t domain);
/* Both 0 where there are no counters. */
RwBandwidthUse rw_gauge_bandwidth_used(const RwNode *node, uint32_t domain);

/* Of one kind of core, in units that only compare with each other. 0 if it was not measured. */
double rw_gauge_speed(const RwNode *node, uint32_t kind);

static inline uint32_t rw_share_cores_in(const Rw__Share *share, uint32_t domain)
{
    return domain < share->n_domain_cores ? share->domain_cores[domain] : 0;
}
