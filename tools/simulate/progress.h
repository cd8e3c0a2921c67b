/* Tells standard error how far a long run has come: in place on a terminal, else now and then. */
#pragma once
#include "common/base.h"

typedef struct {
    const char *verb, *policy;
    guint jobs;
    bool terminal, shown;
    gint64 due; /* on the monotonic clock */
} RwProgress;

RwProgress rw_progress_begin(const char *verb, const char *policy, guint jobs);
/* An RwProgressFunc, whose data is the RwProgress. */
void rw_progress_show(guint jobs_ended, void *data);
void rw_progress_end(RwProgress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwProgress, rw_progress_end)
