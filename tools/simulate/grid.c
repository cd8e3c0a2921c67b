#include "tools/simulate/grid.h"

#include "common/csv.h"
#include "common/error.h"

/* Cuts one cell off *rest, which is NULL after the last. Within quotes, a quote is doubled. */
static char *cut_cell(char **rest, char delimiter)
{
    const char *start;
    size_t length;
    char *cell = *rest, *end = (char *)rw_csv_cut_cell(cell, delimiter, &start, &length);
    bool quoted = start > cell + strspn(cell, " ");
    *rest = *end != '\0' ? end + 1 : NULL;
    char *to = cell;
    for (size_t i = 0; i < length; i += 1 + (quoted && to[-1] == '"'))
        *to++ = start[i];
    *to = '\0';
    return cell;
}

bool rw_grid_read_header(RwGrid *grid, char *line, char **cells, GError **error)
{
    *grid = (RwGrid){.delimiter = *(strpbrk(line, "|,;\t") ?: " "), .free_text = -1};
    for (char *rest = grid->delimiter == ' ' ? g_strchomp(line) : line; rest != NULL;) {
        if (grid->count == RW_MAX_COLUMNS)
            return rw_fail(error, RW_ERROR_INVALID, "over %d columns", RW_MAX_COLUMNS);
        cells[grid->count++] = cut_cell(&rest, grid->delimiter);
    }
    return true;
}

int rw_grid_find(const RwGrid *grid, char **names, const char *name)
{
    for (size_t i = 0; i < grid->count; i++)
        if (g_ascii_strcasecmp(names[i], name) == 0)
            return (int)i;
    return -1;
}

bool rw_grid_is_filler(RwGrid *grid, const char *line)
{
    if (grid->delimiter != ' ')
        return line[strspn(line, "|,;\t\" ")] == '\0';
    if (line[strspn(line, "- ")] != '\0')
        return false;
    for (size_t i = 0, at = 0; i < grid->count; i++) {
        at += strspn(line + at, " ");
        grid->ends[i] = at += strspn(line + at, "-");
    }
    return true;
}

static bool cut_aligned(const RwGrid *grid, char *line, char **cells, GError **error)
{
    size_t length = strlen(line);
    for (size_t i = 0, start = 0; i < grid->count; start = grid->ends[i++] + 1) {
        size_t end = MIN(grid->ends[i], length);
        if (end == 0 || (line[end] != ' ' && line[end] != '\0'))
            return rw_fail(error, RW_ERROR_INVALID,
                           "the row does not line up with dashes under the header; "
                           "sacct --parsable2 is safer");
        line[end] = '\0';
        cells[i] = g_strstrip(line + MIN(start, end));
    }
    return true;
}

bool rw_grid_read_row(const RwGrid *grid, char *line, char **cells, GError **error)
{
    if (grid->delimiter == ' ')
        return cut_aligned(grid, line, cells, error);
    size_t count = 0;
    for (char *rest = line; rest != NULL && count < RW_MAX_COLUMNS; count++)
        cells[count] = cut_cell(&rest, grid->delimiter);

    if (count > grid->count && count < RW_MAX_COLUMNS && grid->free_text >= 0) {
        size_t next = (size_t)grid->free_text + 1;
        memmove(cells + next, cells + next + count - grid->count,
                (grid->count - next) * sizeof *cells);
        return true;
    }
    if (count < grid->count && *cells[count - 1] == '"')
        return rw_fail(error, RW_ERROR_INVALID, "a quote is left open; a cell may not span lines");
    return count == grid->count ||
           rw_fail(error, RW_ERROR_INVALID, "%zu field%s, but the header has %zu", count,
                   rw_plural(count), grid->count);
}
