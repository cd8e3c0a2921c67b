/* What each node and the whole cluster have been doing for the last day, in a bounded amount of
 * memory: 3 kB for each measure of each that varies. It does not outlive the process. */
#pragma once
#include "coordinator/core/core.h"

enum {
    RW_HISTORY_STEP_SECONDS = 5
};

typedef struct RwHistory RwHistory;

RwHistory *rw_history_new(void);
void rw_history_free(RwHistory *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwHistory, rw_history_free)

/* Call it once a step. */
void rw_history_record(RwHistory *history, const RwCore *core, double now);

/* The empty name stands for the cluster. */
Rw__History *rw_history_read(const RwHistory *history, const char *node);
