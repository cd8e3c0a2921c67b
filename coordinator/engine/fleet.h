/* The coordinator's end of the agents' streams: reports and samples go into the core, and each node
 * gets its whole assignment whenever that has changed and is stored. */
#pragma once
#include "common/rpc/rpc.h"
#include "coordinator/engine/runner.h"

typedef struct RwFleet RwFleet;

/* Free the server that feeds it first. */
RwFleet *rw_fleet_new(RwEngine *engine, RwRunner *runner);
void rw_fleet_free(RwFleet *fleet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwFleet, rw_fleet_free)

/* An RwRpcCalled, for a server that only trusted agents can reach. */
void rw_fleet_serve(RwStream *stream, const char *method, void *fleet);
