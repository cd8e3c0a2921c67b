/* Tables of numbers, as people and spreadsheets save them. */
#pragma once
#include "common/base.h"

/* A comma, a semicolon, a tab or a space. */
char rw_csv_find_separator(const char *text);

/* Finds the cell at `at`, without quotes or padding. Returns where it ends: at its separator, or
 * at the end of the line. */
const char *rw_csv_cut_cell(const char *at, char separator, const char **start, size_t *length);

static inline bool rw_csv_ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

/* The start of the line after the one that `at` is in, or the end of the text. */
const char *rw_csv_next_line(const char *at);
