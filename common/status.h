/* Needs libc alone, so the shim can use it. */
#pragma once
#include <sys/wait.h>

/* From what wait(2) gives: the exit status, or 128 + the signal. */
static inline int rw_shell_status(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
