/* The supervisor's side of common/handshake.h. It sees each resize through without either daemon,
 * and so it, not the agent, keeps the cpuset of a resizable task. */
#pragma once
#include "common/message.h"

typedef struct RwResizer RwResizer;

typedef struct {
    /* The task has another size, and its time limit is that of a whole run at that size. */
    void (*resized)(double earlier_limit, double pause, void *data);
    /* The status has a new answer. */
    void (*changed)(void *data);
} RwResizerHandler;

/* Borrows the task and its status, and keeps both up to date. */
RwResizer *rw_resizer_new(Rw__Task *task, Rw__TaskStatus *status, const RwResizerHandler *handler,
                          void *data, GError **error);
void rw_resizer_free(RwResizer *resizer);

/* Ignores an offer that it has seen. */
void rw_resizer_offer(RwResizer *resizer, const Rw__Task__Offer *offer);

/* Whether the program has agreed to save and exit. */
bool rw_resizer_expects_exit(const RwResizer *resizer);
/* Once it has done so: makes the task one of the new size, which is to be started. */
void rw_resizer_complete(RwResizer *resizer);
