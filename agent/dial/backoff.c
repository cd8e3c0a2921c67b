#include "agent/dial/backoff.h"

static const double LONGEST_SPREAD_SECONDS = 120;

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
    return (guint)(own + 1000 * backoff->spread_seconds * g_random_double());
}

bool rw_backoff_is_long(const RwBackoff *backoff)
{
    return backoff->failures == DOUBLINGS;
}
