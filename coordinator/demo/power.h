/* What the demo's nodes draw. They keep their caps, but nothing is slowed by that. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Sets a budget that a busy cluster would exceed. */
void rw_demo_set_budget(RwCluster *cluster);

/* For the node's next sample, whose cores are filled in. */
Rw__Power *rw_demo_power(const RwNode *node, const Rw__Sample *sample);
