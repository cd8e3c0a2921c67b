/* A job's output, which is the log of its launcher, or of a gang's first pod. */
#pragma once
#include "coordinator/kube/work.h"

typedef struct RwLogs RwLogs;

RwLogs *rw_logs_new(RwDesk *desk);
void rw_logs_free(RwLogs *logs);

/* As RwRunner.read_log. */
Rw__LogChunk *rw_logs_read(RwLogs *logs, const Rw__Job *job, uint64_t offset, GError **error);
