/* How many of a job's ranks a node can take. Every limit on where a job may go is applied here. */
#pragma once
#include "coordinator/core/cluster.h"

/* What `ranks` ranks take from a node. */
RwRoom rw_fit_demand(const Rw__Request *request, uint32_t ranks);

/* How many ranks go into `room`, an amount of `node`. */
uint32_t rw_fit_ranks(const Rw__Request *request, const RwNode *node, RwRoom room);

/* How many go into the whole cluster when it is idle, counting nodes that are offline. */
uint32_t rw_fit_most(const Rw__Request *request, const RwCluster *cluster);

/* Spreads `wanted` over as few of the `count` places as will do, ending with the tightest one, so
 * that large holes stay whole. Fills `taken`, and fails if the rooms do not add up to enough. */
bool rw_fit_fewest(const uint32_t *rooms, uint32_t count, uint32_t wanted, uint32_t *taken);
