/* Where hundreds of nodes have room, most are alike, and to weigh them all would take longer than
 * the choice is worth. This keeps the likeliest few of each kind of machine in each zone. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

enum {
    RW_FEW_SITES = 256 /* so many are all weighed */
};

/* Zeroes the rooms, in ranks by node, of the others. What is left still holds `ranks`. */
void rw_shortlist(const RwCluster *cluster, const Rw__Request *request, uint32_t ranks,
                  uint32_t *rooms);
