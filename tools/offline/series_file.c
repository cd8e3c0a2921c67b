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

/* Where commas do not part the cells, they are decimal. */
static bool read_number(const char *cell, char separator, double *number)
{
    g_autofree char *text = g_strdelimit(g_strdup(cell), separator != ',' ? "," : "", '.');
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && *end == '\0' && fabs(*number) < MOST;
}

/* Leaves out blank rows, comments, and rows of text above the numbers. */
static bool read_row(GArray *rows, const char *line, char separator, GError **error)
{
    g_autofree char *seconds = cut_cell(&line, separator);
    g_autofree char *watts = cut_cell(&line, separator);
    RwSeriesRow row;
    bool has_time = read_number(seconds, separator, &row.seconds);
    bool has_power = read_number(watts, separator, &row.watts);
    if (*seconds == '#' || (*seconds == '\0' && *watts == '\0') ||
        (rows->len == 0 && !has_time && !(has_power && g_ascii_isdigit(*seconds))))
        return true;
    if (!has_time)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a number of seconds", seconds);
    if (!has_power || row.watts < 0)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a number of watts", watts);
    if (rows->len > 0 && row.seconds < g_array_index(rows, RwSeriesRow, rows->len - 1).seconds)
        return rw_fail(error, RW_ERROR_INVALID, "time runs backwards; sort the rows, oldest first");
    g_array_append_val(rows, row);
    return true;
}

static bool read_rows(GArray *rows, const char *text, GError **error)
{
    char separator = rw_csv_find_separator(text);
    for (unsigned line = 1; *text != '\0'; text = rw_csv_next_line(text), line++)
        if (!read_row(rows, text, separator, error))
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
