/* The agent's stream to the coordinator: samples and reports go up, assignments come down. It
 * reconnects by itself. */
#pragma once
#include "agent/enforce/executor.h"
#include "agent/power/power.h"
#include "agent/sensors/sensors.h"
#include "common/http/exporter.h"
#include "common/kube/kube.h"

/* All of it is borrowed. */
typedef struct {
    const char *address;
    /* In a cluster, in place of the address: the stream is mutual TLS to wherever the coordinator
     * says it is, and the kubelet is told that the pod is ready while the stream is up. */
    RwKube *kube;
    const char *node;
    double sample_seconds;
    RwTopology *topology;
    RwSensors *sensors;
    RwPower *power;
    RwExecutor *executor;
    RwExporterOptions metrics;
} RwUplinkSettings;

typedef struct RwUplink RwUplink;

RwUplink *rw_uplink_new(const RwUplinkSettings *settings, GError **error);
/* Runs the main context until the stream has closed. */
void rw_uplink_free(RwUplink *uplink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwUplink, rw_uplink_free)
