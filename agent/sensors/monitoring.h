/* Reads the files that Open MPI's monitoring leaves: PREFIX.RANK.prof. A rank that stopped
 * counting early has also left PREFIX.RANK.scale: its whole time, in percent of the time counted.
 */
#pragma once
#include "common/message.h"

enum {
    RW_TRAFFIC_PARTNERS = 32
};

/* Keeps the channels that are among the RW_TRAFFIC_PARTNERS heaviest of either end. Fails unless
 * every rank has left a sound file. */
Rw__RecordedTraffic *rw_monitoring_read(const char *prefix, uint32_t ranks, GError **error);
