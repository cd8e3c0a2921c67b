#include "tools/simulate/progress.h"

#include <stdio.h>

static void put_off(RwProgress *progress)
{
    progress->due =
        g_get_monotonic_time() + G_TIME_SPAN_MILLISECOND * (progress->terminal ? 200 : 5000);
}

RwProgress rw_progress_begin(const char *verb, const char *policy, guint jobs)
{
    RwProgress progress = {verb, policy, jobs, isatty(STDERR_FILENO)};
    put_off(&progress);
    return progress;
}

void rw_progress_show(guint jobs_ended, void *data)
{
    RwProgress *progress = data;
    if (g_get_monotonic_time() < progress->due)
        return;
    fprintf(stderr, "%s %s: %u of %u jobs (%.0f%%)%c", progress->verb, progress->policy, jobs_ended,
            progress->jobs, 100.0 * jobs_ended / progress->jobs, progress->terminal ? '\r' : '\n');
    progress->shown = true;
    put_off(progress);
}

void rw_progress_end(RwProgress *progress)
{
    if (progress->shown && progress->terminal)
        fputs("\033[K", stderr);
}
