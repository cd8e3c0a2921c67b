/* How long an agent waits before it calls the coordinator again: at random, so that a whole cluster
 * does not come back at once. */
#pragma once
#include "common/base.h"

/* Zero it to begin. */
typedef struct {
    guint failures;
    double spread_seconds;
    double crowding;  /* seconds more, after calls that were slow to fail */
    gint64 call_time; /* monotonic, of the latest call; 0 after a success */
} RwBackoff;

/* After a success. The coordinator says over how long its agents are to spread their calls. */
void rw_backoff_reset(RwBackoff *backoff, double spread_seconds);
/* Counts a failure, and returns the milliseconds to wait. */
guint rw_backoff_next(RwBackoff *backoff);
/* Whether there have been too many failures for a mere restart. */
bool rw_backoff_is_long(const RwBackoff *backoff);
