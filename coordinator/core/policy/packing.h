/* Sizes and orders the jobs of a batch so that the last finishes soonest.
 *
 * For a given deadline, each job should take the smallest size that meets it, since that leaves the
 * most core-seconds to the others. We play the batch through on that rule, largest job first, and
 * search for the earliest deadline that holds. The plan is made again whenever cores come free. */
#pragma once
#include "coordinator/core/policy/supply.h"
#include "coordinator/core/queue/queue.h"

/* Puts the turn's jobs in the order in which they should start, and fills `ranks` to match, with 0
 * for a job that the supply cannot hold at any size. */
void rw_pack(RwTurn *turn, const RwSupply *supply, const RwCluster *cluster, uint32_t *ranks);
