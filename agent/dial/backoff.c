#include "agent/dial/backoff.h"

static const double LONGEST_SPREAD_SECONDS = 120;
/* A coordinator that is down refuses at once. One that takes this long has too many callers. */
static const gint64 SLOW_MICROSECONDS = 10L * G_USEC_PER_SEC;

enum {
    SHORTEST_MS = 4,
    DOUBLINGS = 8, /* to a second */
};

void rw_backoff_reset(RwBackoff *backoff, double spread_seconds)
{
    *backoff = (RwBackoff){0, spread_seconds > 0 ? MIN(spread_seconds, LONGEST_SPREAD_SECONDS) : 0};
}

guint rw_backoff_next(RwBackoff *backoff)
{
    double own = (SHORTEST_MS << backoff->failures) * g_random_double_range(0.5, 1);
    backoff->failures = MIN(backoff->failures + 1, DOUBLINGS);
    gint64 now = g_get_monotonic_time();
    if (backoff->call_time > 0 && now - backoff->call_time > SLOW_MICROSECONDS)
        backoff->crowding =
            MIN(2 * backoff->crowding + backoff->spread_seconds, 4 * backoff->spread_seconds);
    double wait = own + 1000 * (backoff->spread_seconds + backoff->crowding) * g_random_double();
    backoff->call_time = now + (gint64)(1000 * wait);
    return (guint)wait;
}

bool rw_backoff_is_long(const RwBackoff *backoff)
{
    return backoff->failures == DOUBLINGS;
}
