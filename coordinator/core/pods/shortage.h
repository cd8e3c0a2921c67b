/* Says what a job on Kubernetes is short of. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

void rw_shortage_explain(GString *text, const RwJob *job, const RwCluster *cluster);
