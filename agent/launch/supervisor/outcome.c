#include "agent/launch/supervisor/outcome.h"

#include <signal.h>
#include <sys/resource.h>

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / G_USEC_PER_SEC;
}

void rw_outcome_note_usage(Rw__Outcome *outcome)
{
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    outcome->cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    outcome->peak_memory = (uint64_t)usage.ru_maxrss * 1024;
}

void rw_outcome_note_status(Rw__Outcome *outcome, int status)
{
    outcome->has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome->exit_code = status;
    if (status == 0 || *outcome->reason != '\0')
        return;
    if (status > 128 && status < 128 + NSIG)
        rw_set_printf(&outcome->reason, "killed by signal %d (%s)", status - 128,
                      g_strsignal(status - 128));
    else
        rw_set_printf(&outcome->reason, "exited with status %d", status);
}

void rw_outcome_add_reason(Rw__Outcome *outcome, const char *reason)
{
    rw_set_printf(&outcome->reason, "%s%s%s", outcome->reason,
                  *outcome->reason != '\0' ? ", and " : "", reason);
}
