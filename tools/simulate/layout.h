/* Splits the rows of a table as sacct or a spreadsheet writes it: delimited, or aligned. */
#pragma once
#include "common/base.h"

enum {
    RW_MAX_COLUMNS = 256
};

typedef struct {
    char delimiter; /* a space for aligned columns */
    size_t count;
    size_t ends[RW_MAX_COLUMNS]; /* of aligned columns, once their rule has been seen */
    int free_text;               /* the column whose text may hold a bare delimiter, or -1 */
} RwLayout;

/* Both cut the line up into `cells`, which has room for RW_MAX_COLUMNS. */
bool rw_layout_read_header(RwLayout *layout, char *line, char **cells, GError **error);
bool rw_layout_read_row(const RwLayout *layout, char *line, char **cells, GError **error);

/* The column with this name in any case, or -1. */
int rw_layout_find(const RwLayout *layout, char **names, const char *name);

/* Whether the line is no row: it has only empty cells, or the dashes below an aligned header, from
 * which this takes the widths. */
bool rw_layout_is_filler(RwLayout *layout, const char *line);
