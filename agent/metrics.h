/* What the agent tells Prometheus. What a node cannot measure is left out. */
#pragma once
#include "common/http/metrics.h"
#include "common/message.h"

typedef struct {
    const char *node;
    bool connected;
    const Rw__Report *report;
    const Rw__Survey *survey;
    const Rw__Sample *sample; /* NULL before the first */
} RwAgentState;

void rw_agent_write_metrics(RwMetrics *metrics, const RwAgentState *state);
