/* Follows how much memory this process's descendants hold, and keeps them to what their task
 * stated: through its memory cgroup, or else by looking often enough. */
#pragma once
#include "common/message.h"

typedef struct RwFootprint RwFootprint;

/* Sets the cgroup's limit, so make it while that is allowed. Borrows the task and its status.
 * `exceeded` is called once, and must kill them all. */
RwFootprint *rw_footprint_new(const Rw__Task *task, const Rw__TaskStatus *status,
                              void (*exceeded)(void *data), void *data);

/* Old and new ranks may live side by side, so both count until soon after the answer. */
void rw_footprint_allow(RwFootprint *self, const Rw__Task__Offer *offer);

/* For when none is left: frees it, and notes the peak, which is at least the outcome's largest
 * process. Returns why they were killed for memory, or NULL if they were not. */
char *rw_footprint_finish(RwFootprint *self, Rw__Outcome *outcome);
