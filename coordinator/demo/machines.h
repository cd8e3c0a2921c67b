/* The demo's nodes, and what their sensors would read. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

void rw_demo_add_nodes(RwCluster *cluster, unsigned count);
void rw_demo_sample(RwNode *node, double now);
