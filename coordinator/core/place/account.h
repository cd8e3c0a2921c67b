/* An allocation, told to people. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Why these nodes and cores. Call it before the allocation is claimed. */
char *rw_account_explain(const Rw__Request *request, const Rw__Allocation *allocation,
                         const RwCluster *cluster);

/* Lines that draw each of the allocation's nodes, core by core. */
GStrv rw_account_draw(const Rw__Allocation *allocation, const RwCluster *cluster, bool as_if_idle);
