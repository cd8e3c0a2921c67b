/* The cells of tables, as people and spreadsheets save them. */
#pragma once
#include "common/base.h"

/* Of a table of numbers: a comma, a semicolon, a tab or a space. */
char rw_csv_find_separator(const char *text);

/* Finds the cell at `at`, without its padding and outer quotes. Returns where it ends: at its
 * separator, or at the end of the line. With '|' nothing is quoted, as in sacct's output. */
const char *rw_csv_cut_cell(const char *at, char separator, const char **start, size_t *length);

/* Reads a number, which may have its digits in groups and a decimal comma. Only "1,234" and "1.234"
 * do not say what they are: the mark parts groups if it is among `group_marks`. */
bool rw_csv_read_number(const char *cell, const char *group_marks, double *number);
/* Those marks for a whole table, going by the numbers that leave no doubt. */
const char *rw_csv_find_group_marks(const char *text, char separator);

static inline bool rw_csv_ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

/* The start of the line after the one that `at` is in, or the end of the text. */
const char *rw_csv_next_line(const char *at);

/* The text as a cell between commas, which no spreadsheet takes for a formula. */
char *rw_csv_quote(const char *text);
