/* A recorded series: CSV whose first two columns are seconds and watts. */
#pragma once
#include "common/base.h"

typedef struct {
    double seconds, watts;
} RwSeriesRow;

/* An array of RwSeriesRow, in order of time. Errors name the line. */
GArray *rw_series_file_read(const char *path, GError **error);
