/* Stands in for the C library's clocks, so that GLib's timers run on simulated time too. */
#include <sys/time.h>
#include <time.h>

#include "tests/faults/world.h"

Clocks clocks;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    gint64 now = clocks.steady + (clock == CLOCK_REALTIME ? clocks.wall_offset : 0);
    *time = (struct timespec){now / G_USEC_PER_SEC, now % G_USEC_PER_SEC * 1000};
    return 0;
}

int gettimeofday(struct timeval *time, void *zone G_GNUC_UNUSED)
{
    gint64 now = clocks.steady + clocks.wall_offset;
    *time = (struct timeval){now / G_USEC_PER_SEC, now % G_USEC_PER_SEC};
    return 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
