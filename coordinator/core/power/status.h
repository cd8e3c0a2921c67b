/* How the cluster stands against its power budget. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

Rw__PowerStatus *rw_power_status(const RwCluster *cluster, bool with_nodes);
