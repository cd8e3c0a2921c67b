/* Files of earlier runs: a CSV with the columns app, ranks and seconds, and perhaps input; or what
 * `rankwise apps --json` printed. */
#pragma once
#include "common/message.h"

/* Has at least one run. An error names the line. */
Rw__ImportAppsRequest *rw_runs_file_read(const char *path, GError **error);
