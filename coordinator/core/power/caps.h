/* Shares a budget out among the nodes that run our jobs, as caps that add up to no more than it.
 * Nodes that lose their coordinator keep those, and so the budget holds without it. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Sets each node's cap, and adds those whose cap has changed to the set `changed`. */
void rw_caps_review(RwCluster *cluster, size_t waiting_jobs, GHashTable *changed);
