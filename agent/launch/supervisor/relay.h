/* Copies a job's output to its log and, under `rankwise run`, to the caller's own streams. Threads
 * do it, so that a reader who stalls holds up only the job's writes, as in a shell. */
#pragma once
#include "agent/launch/supervisor/log.h"

typedef struct RwRelay RwRelay;

/* `terminal` holds the caller's output and error, which it takes, or is NULL. Fills `inlets` with
 * the two descriptors that the job writes to; close those before finishing. */
RwRelay *rw_relay_new(RwLog log, const int *terminal, int inlets[2], GError **error);
void rw_relay_start(RwRelay *relay);

/* For when the job is gone: waits until all that it wrote is through, and frees the relay. Fails if
 * some could not be written where it was meant to go. */
bool rw_relay_finish(RwRelay *relay, GError **error);
