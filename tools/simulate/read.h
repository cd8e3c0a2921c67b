/* Reads a workload from an SWF log, sacct output or JSON Lines, telling them by their content. */
#pragma once
#include "tools/simulate/workload.h"

/* The jobs are in the order of the file. An error names the line. */
RwWorkload *rw_workload_read(const char *path, GError **error);
