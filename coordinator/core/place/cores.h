/* Picks the cores for each rank on one node. */
#pragma once
#include "coordinator/core/place/domains.h"

/* The band's quiet cores, and its busy ones only as far as `ranks` ranks need them. */
RwCpuSet *rw_cores_offer(const RwScene *scene, const RwSite *site, RwBand band, uint32_t ranks);

/* Returns a set of cores for each rank, in the order of the topology. They lie in the fewest caches
 * or, with `spread`, in the most. */
GPtrArray *rw_cores_pick(const RwScene *scene, const RwSite *site, const RwCpuSet *offered,
                         const RwDivision *division, bool spread);
