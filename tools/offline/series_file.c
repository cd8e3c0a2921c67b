#include "tools/offline/series_file.h"

#include <math.h>

#include "common/csv.h"
#include "common/error.h"
#include "common/file.h"

static const double MOST = 1e15;

static char *cut_cell(const char **at, char separator)
{
    const char *start;
    size_t length;
    *at = rw_csv_cut_cell(*at, separator, &start, &length);
    *at += **at == separator;
    return g_utf8_make_valid(start, (gssize)MIN(length, 64));
}

static bool read_number(const char *cell, const char *group_marks, double *number)
{
    return rw_csv_read_number(cell, group_marks, number) && fabs(*number) < MOST;
}

/* Leaves out blank rows, comments, and rows of text above the numbers. */
static bool read_row(GArray *rows, const char *line, char separator, const char *group_marks,
                     GError **error)
{
    g_autofree char *seconds = cut_cell(&line, separator);
    g_autofree char *watts = cut_cell(&line, separator);
    RwSeriesRow row;
    bool has_time = read_number(seconds, group_marks, &row.seconds);
    bool has_power = read_number(watts, group_marks, &row.watts);
    if (*seconds == '#' || (*seconds == '\0' && *watts == '\0') ||
        (rows->len == 0 && !has_time && !(has_power && g_ascii_isdigit(*seconds))))
        return true;
    if (!has_time)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a number of seconds", seconds);
    if (!has_power || row.watts < 0)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a number of watts", watts);
    if (rows->len > 0 && row.seconds < g_array_index(rows, RwSeriesRow, rows->len - 1).seconds)
        return rw_fail(
            error, RW_ERROR_INVALID,
            "time runs backwards; put seconds in the first column, and the oldest row first");
    g_array_append_val(rows, row);
    return true;
}

static bool read_rows(GArray *rows, const char *text, GError **error)
{
    char separator = rw_csv_find_separator(text);
    const char *group_marks = rw_csv_find_group_marks(text, separator);
    for (unsigned line = 1; *text != '\0'; text = rw_csv_next_line(text), line++)
        if (!read_row(rows, text, separator, group_marks, error))
            return rw_fail_within(error, "line %u: ", line);
    return rows->len > 0 || rw_fail(error, RW_ERROR_INVALID, "no row of seconds and watts");
}

GArray *rw_series_file_read(const char *path, GError **error)
{
    g_autofree char *text = rw_file_read_text(path, error);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(RwSeriesRow));
    if (text == NULL || !(read_rows(rows, text, error) || rw_fail_within(error, "%s: ", path)))
        return NULL;
    return g_steal_pointer(&rows);
}
