/* The clock of a task that runs, and its time limit. */
#pragma once
#include "common/base.h"

typedef struct {
    void (*reached)(const char *reason, void *data);
    void *data;
    gint64 started; /* 0 until then */
    double limit;   /* or 0 */
    double grace;   /* on top of it, for the time that power caps have cost */
    guint timer;
} RwDeadline;

void rw_deadline_start(RwDeadline *deadline, double limit);
double rw_deadline_elapsed(const RwDeadline *deadline);

/* Both count from the start. */
void rw_deadline_set_limit(RwDeadline *deadline, double limit);
void rw_deadline_allow_grace(RwDeadline *deadline, double grace);
