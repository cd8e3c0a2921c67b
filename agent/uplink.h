/* The agent's stream to the coordinator: samples and reports go up, assignments come down. It
 * reconnects by itself. */
#pragma once
#include "agent/executor.h"
#include "agent/sensors/sensors.h"

/* All of it is borrowed. */
typedef struct {
    const char *address;
    const char *node;
    double sample_seconds;
    RwTopology *topology;
    RwSensors *sensors;
    RwExecutor *executor;
} RwUplinkSettings;

typedef struct RwUplink RwUplink;

RwUplink *rw_uplink_new(const RwUplinkSettings *settings);
/* Runs the main context until the stream has closed. */
void rw_uplink_free(RwUplink *uplink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwUplink, rw_uplink_free)
