/* Splits the rows of a table as sacct or a spreadsheet writes it: delimited, or aligned. */
#pragma once
#include "common/base.h"

enum {
    RW_MAX_COLUMNS = 256,
    RW_MAX_TITLE_ROWS = 20, /* above a header */
};

typedef struct {
    char delimiter; /* a space for aligned columns */
    size_t count;
    size_t ends[RW_MAX_COLUMNS]; /* of aligned columns, once their rule has been seen */
    int free_text;               /* the column whose text may hold a bare delimiter, or -1 */
} RwGrid;

/* Both cut the line up into `cells`, which has room for RW_MAX_COLUMNS. */
bool rw_grid_read_header(RwGrid *grid, char *line, char **cells, GError **error);
bool rw_grid_read_row(const RwGrid *grid, char *line, char **cells, GError **error);

/* The column with this name in any case, or -1. */
int rw_grid_find(const RwGrid *grid, char **names, const char *name);

/* Whether the line is no row: it has only empty cells, or the dashes below an aligned header, from
 * which this takes the widths. */
bool rw_grid_is_filler(RwGrid *grid, const char *line);
