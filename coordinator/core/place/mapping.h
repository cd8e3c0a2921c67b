/* Decides which rank gets which seat, so that the heaviest channels are the shortest. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Where one rank can run. */
typedef struct {
    const RwNode *node;
    const RwCoreInfo *core; /* the first, for a rank that has several */
} RwSeat;

/* `seats`, one for each rank, must keep zones, switches and nodes together, with cores in the order
 * of the topology. Fills `ranks`, by seat, and keeps rank order unless another is better. Returns
 * bytes times distance, over that of rank order. */
double rw_mapping_choose(const Rw__RecordedTraffic *traffic, const RwSeat *seats,
                         const RwNetwork *network, uint32_t *ranks);
