/* A job's log. Beyond its limit it keeps its start and its end, with a hole in the file between
 * them. So offsets stay as they are, and whoever follows it misses nothing. */
#pragma once
#include "common/message.h"

typedef struct {
    int fd;
    uint64_t limit; /* or 0 */
} RwLog;

bool rw_log_open(RwLog *log, const Rw__Task *task, GError **error);
/* From any thread. Sets errno if it fails. */
bool rw_log_write(const RwLog *log, const void *data, size_t size);
