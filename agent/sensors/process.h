/* Processes, as /proc shows them. */
#pragma once
#include "common/base.h"

typedef struct {
    pid_t pid, parent;
    int threads;
    int last_cpu;
    double cpu_seconds;
    double reaped_cpu_seconds; /* of the children that it has waited for */
    uint64_t resident_bytes;
} RwProcess;

/* Arrays of RwProcess. A tree starts with its root, and is empty if that is gone. */
GArray *rw_process_tree(pid_t root);
/* Each with its own ID, time and CPU, and the memory of the whole process. */
GArray *rw_process_threads(pid_t pid);
/* This user's processes that started with this NAME=VALUE in their environment. */
GArray *rw_process_find_marked(const char *variable);
