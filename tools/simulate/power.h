/* A world in which nodes draw power and caps slow jobs. The core learns of it only through samples,
 * such as agents send. */
#pragma once
#include "coordinator/core/core.h"
#include "tools/simulate/world.h"

typedef enum {
    RW_KEPT_BY_NOBODY,
    RW_KEPT_BY_EQUAL_CAPS, /* each node has the same part of its peak, and the core knows nothing */
    RW_KEPT_BY_CORE,
} RwKeeper;

typedef struct {
    double budget; /* as a part of the peak */
    RwKeeper keeper;
    int seed;

    /* Results. Only the time in which some job runs counts. */
    double seconds, seconds_over, joules;
} RwPowerTrial;

/* As rw_scheduler_new_core. Borrows the trial too. */
RwScheduler *rw_scheduler_new_powered(RwCore *core, RwPowerTrial *trial);
