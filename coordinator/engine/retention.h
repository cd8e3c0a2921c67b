/* Keeps the past within bounds: finished jobs, their logs, and what is learned of apps. It expects
 * to be in the state directory. */
#pragma once
#include "coordinator/engine/engine.h"

typedef struct RwRetention RwRetention;

/* Looks soon after the start, and then every hour. */
RwRetention *rw_retention_new(RwEngine *engine);
void rw_retention_free(RwRetention *retention);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwRetention, rw_retention_free)

typedef struct {
    int64_t serial; /* of its job */
    uint64_t bytes; /* on disk; 0 if it is missing */
} RwLogFile;

RwLogFile rw_retention_find_log(int64_t serial);
/* Of RwLogFile, newest first. */
GArray *rw_retention_list_logs(void);
