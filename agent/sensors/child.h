/* A program that a sensor runs, and whose output it collects at each sample without waiting. */
#pragma once
#include "common/base.h"

typedef struct {
    GString *out, *err; /* the caller erases what it has used */
    pid_t pid;
    int out_fd, err_fd;
} RwChild;

/* It ends when we do, however that is. Its standard input is /dev/null. A NULL environment is
 * ours. */
RwChild *rw_child_start(const char *const *argv, GStrv environment, GError **error);
/* Adds what has been written since. False once the program has closed its output. */
bool rw_child_collect(RwChild *child);
/* Signals the program, and frees the child. It is reaped later, on the main context. */
void rw_child_stop(RwChild *child, int signal);
