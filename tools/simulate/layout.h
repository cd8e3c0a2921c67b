/* Splits the rows of a table as sacct prints it: between delimiters, or in aligned columns. */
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

/* Takes the widths from the dashes below an aligned header. Fails for any other line. */
bool rw_layout_read_rule(RwLayout *layout, const char *line);
