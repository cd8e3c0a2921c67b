/* A limit on how often a peer may act, with room for a burst. */
#pragma once
#include "common/base.h"

enum {
    RW_RATE_BURST_SECONDS = 10
};

/* `due` starts at 0, and holds the monotonic time at which the peer's past acts are paid for. */
static inline bool rw_rate_allows(gint64 *due, int per_second)
{
    gint64 now = g_get_monotonic_time();
    gint64 next = MAX(*due, now) + G_USEC_PER_SEC / per_second;
    if (next > now + (gint64)RW_RATE_BURST_SECONDS * G_USEC_PER_SEC)
        return false;
    *due = next;
    return true;
}
