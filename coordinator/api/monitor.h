/* What the coordinator tells Prometheus. No label holds the name of a job, user, app or node, so
 * the number of series is fixed. */
#pragma once
#include "common/http/exporter.h"
#include "coordinator/api/admin.h"

typedef struct RwMonitor RwMonitor;

/* Borrows its arguments. Makes the state directory's metrics token, if it is wanted and missing. */
RwMonitor *rw_monitor_new(RwAdmin *admin, const RwExporterOptions *options, GError **error);
void rw_monitor_free(RwMonitor *monitor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwMonitor, rw_monitor_free)
