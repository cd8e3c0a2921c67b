/* Samples busy time per core and memory per NUMA node. */
#pragma once
#include "agent/sensors/usage.h"
#include "common/message.h"
#include "common/topology.h"

typedef struct RwSampler RwSampler;

/* Borrows the topology. The first interval starts now. */
RwSampler *rw_sampler_new(RwTopology *topology);
void rw_sampler_free(RwSampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwSampler, rw_sampler_free)

/* Where our jobs' use is to be charged. */
RwUsage *rw_sampler_usage(RwSampler *sampler);

/* Ends the interval and starts the next. */
Rw__Sample *rw_sampler_take(RwSampler *sampler);
