/* Keeps the past within bounds: finished jobs, their logs, and what is learned of apps. It expects
 * to be in the state directory. */
#pragma once
#include "coordinator/engine/engine.h"

typedef struct RwRetention RwRetention;

/* Looks soon after the start, and then every hour. */
RwRetention *rw_retention_new(RwEngine *engine);
void rw_retention_free(RwRetention *retention);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwRetention, rw_retention_free)
