/* Divides a job's share of one node among its NUMA nodes. */
#pragma once
#include "coordinator/core/place/scene.h"

typedef struct {
    uint32_t *cores;  /* by domain; the caller frees it */
    bool whole_ranks; /* no rank straddles two domains */
    bool fits_memory; /* each domain holds the memory of its ranks */
    bool spread;      /* over more domains than it needs */
    RwStrain strain;
} RwDivision;

/* `offered` must hold enough cores. */
RwDivision rw_domains_divide(const RwScene *scene, const RwSite *site, const RwCpuSet *offered,
                             uint32_t ranks, bool among_nodes);
