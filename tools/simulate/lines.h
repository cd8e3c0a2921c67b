/* The lines of a text file, plain or gzip, however they end. */
#pragma once
#include "common/base.h"

typedef struct RwLines RwLines;

/* "-" is standard input. */
RwLines *rw_lines_open(const char *path, GError **error);
void rw_lines_free(RwLines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwLines, rw_lines_free)

/* The next line that is not blank, which the caller may change until the next call. NULL at the
 * end, or with an error. */
char *rw_lines_next(RwLines *lines, GError **error);
/* Of the line that was read last, from 1. */
unsigned rw_lines_number(const RwLines *lines);

/* No time in a file lies further than this from 0, so each keeps its milliseconds. */
#define RW_MOST_SECONDS 1e11

/* The whole of `text`, as a number within RW_MOST_SECONDS of 0. */
bool rw_read_number(const char *text, double *number, GError **error);
