/* The power budget, as methods and as metrics. */
#pragma once
#include "common/http/metrics.h"
#include "coordinator/api/admin.h"

void *rw_method_get_power(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_set_power(RwAdmin *admin, RwCall *call, GError **error);

void rw_power_add_metrics(RwMetrics *metrics, const RwCluster *cluster);
