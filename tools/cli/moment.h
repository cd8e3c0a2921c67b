/* A point in time, as people type it. */
#pragma once
#include "common/base.h"

#define RW_MOMENT_HELP "7d for that long ago, or 2026-03-01, or 2026-03-01T12:30"

/* Into Unix seconds, in the local zone unless the text names one. With NULL it does nothing. The
 * error names the flag, and is one of usage. */
bool rw_cli_parse_moment(const char *flag, const char *text, double *time, GError **error);
