#include "agent/sensors/pcm_csv.h"

#include <math.h>

#include "common/csv.h"
#include "common/error.h"

/* Xeon Phi had the second pair. */
static const char *const READ_NAMES[] = {"Mem Read (MB/s)", "DDR4 Read (MB/s)"};
static const char *const WRITE_NAMES[] = {"Mem Write (MB/s)", "DDR4 Write (MB/s)"};

typedef struct {
    unsigned socket;
    int read, write;
} Columns;

struct RwPcmCsv {
    char separator;
    GStrv groups; /* the first header row, until the second has come */
    GArray *columns;
    guint width;
};

RwPcmCsv *rw_pcm_csv_new(void)
{
    RwPcmCsv *csv = g_new0(RwPcmCsv, 1);
    csv->columns = g_array_new(FALSE, FALSE, sizeof(Columns));
    return csv;
}

void rw_pcm_csv_free(RwPcmCsv *csv)
{
    g_strfreev(csv->groups);
    g_array_unref(csv->columns);
    g_free(csv);
}

bool rw_pcm_csv_has_header(const RwPcmCsv *csv)
{
    return csv->columns->len > 0;
}

/* Without quotes, padding, or empty cells at the end. */
static GStrv split(const char *line, char separator)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_null_terminated(64, g_free, TRUE);
    guint used = 0;
    do {
        const char *start;
        size_t length;
        line = rw_csv_cut_cell(line, separator, &start, &length);
        char *cell = g_strstrip(g_strndup(start, length));
        g_ptr_array_add(cells, cell);
        used = *cell != '\0' ? cells->len : used;
    } while (*line++ == separator);
    g_ptr_array_set_size(cells, (gint)used);
    return (GStrv)g_ptr_array_free(g_steal_pointer(&cells), FALSE);
}

static bool parse_socket(const char *cell, unsigned *socket)
{
    guint64 number = 0;
    bool found = g_ascii_strncasecmp(cell, "SKT", 3) == 0 &&
                 g_ascii_string_to_unsigned(cell + 3, 10, 0, G_MAXUINT16, &number, NULL);
    *socket = (unsigned)number;
    return found;
}

/* PCM changed from semicolons to commas in 2019, and spreadsheets may choose either, or tabs. */
static bool take_groups(RwPcmCsv *csv, const char *line)
{
    if (strcasestr(line, "SKT") == NULL)
        return false;
    for (const char *separator = ",;\t|"; *separator != '\0'; separator++) {
        g_auto(GStrv) cells = split(line, *separator);
        unsigned socket;
        for (char **cell = cells; *cell != NULL; cell++) {
            if (parse_socket(*cell, &socket)) {
                g_strfreev(csv->groups);
                csv->groups = g_steal_pointer(&cells);
                csv->separator = *separator;
                g_array_set_size(csv->columns, 0);
                return true;
            }
        }
    }
    return false;
}

static int find_column(GStrv groups, GStrv names, unsigned socket, const char *const wanted[2])
{
    unsigned found;
    for (int i = 0; groups[i] != NULL && names[i] != NULL; i++)
        if (parse_socket(groups[i], &found) && found == socket &&
            (!g_ascii_strcasecmp(names[i], wanted[0]) || !g_ascii_strcasecmp(names[i], wanted[1])))
            return i;
    return -1;
}

static void add_socket(RwPcmCsv *csv, Columns columns)
{
    guint at = 0;
    while (at < csv->columns->len &&
           g_array_index(csv->columns, Columns, at).socket < columns.socket)
        at++;
    if (at == csv->columns->len ||
        g_array_index(csv->columns, Columns, at).socket != columns.socket)
        g_array_insert_val(csv->columns, at, columns);
}

static bool take_names(RwPcmCsv *csv, GStrv names, GError **error)
{
    g_auto(GStrv) groups = g_steal_pointer(&csv->groups);
    csv->width = g_strv_length(names);
    for (char **group = groups; *group != NULL; group++) {
        Columns columns;
        if (!parse_socket(*group, &columns.socket))
            continue;
        columns.read = find_column(groups, names, columns.socket, READ_NAMES);
        columns.write = find_column(groups, names, columns.socket, WRITE_NAMES);
        if (columns.read < 0 || columns.write < 0) {
            g_array_set_size(csv->columns, 0);
            return rw_fail(error, RW_ERROR_INVALID, "%s has no column '%s'", *group,
                           columns.read < 0 ? *READ_NAMES : *WRITE_NAMES);
        }
        add_socket(csv, columns);
    }
    return true;
}

/* PCM writes two decimals, so a comma before one or two digits can only be a decimal one. */
static bool parse_rate(const char *cell, double *rate, GError **error)
{
    g_autofree char *text = g_strdup(cell);
    char *comma = strrchr(text, ','), *end;
    if (comma != NULL && strlen(comma) <= strlen(",00"))
        *comma = '.';
    *rate = g_ascii_strtod(text, &end);
    if (end == text || *end != '\0' || !isfinite(*rate) || *rate < 0)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a rate in MB/s, such as 1234.56",
                       cell);
    return true;
}

static bool take_sample(const RwPcmCsv *csv, GStrv cells, GArray *sockets, GError **error)
{
    if (g_strv_length(cells) != csv->width)
        return rw_fail(error, RW_ERROR_INVALID, "%u columns, where the header has %u",
                       g_strv_length(cells), csv->width);
    for (guint i = 0; i < csv->columns->len; i++) {
        const Columns *columns = &g_array_index(csv->columns, Columns, i);
        RwPcmSocket socket = {columns->socket};
        if (!parse_rate(cells[columns->read], &socket.read_mb_s, error) ||
            !parse_rate(cells[columns->write], &socket.write_mb_s, error))
            return rw_fail_within(error, "SKT%u: ", columns->socket);
        g_array_append_val(sockets, socket);
    }
    return true;
}

/* PCM's own messages, such as "Cleaning up", land among the samples. */
static bool is_remark(GStrv cells)
{
    return cells[0] == NULL || *cells[0] == '#' ||
           (!g_ascii_isdigit(*cells[0]) && g_strv_length(cells) < 4);
}

GArray *rw_pcm_csv_read(RwPcmCsv *csv, const char *line, GError **error)
{
    g_autoptr(GArray) sockets = g_array_new(FALSE, FALSE, sizeof(RwPcmSocket));
    if (take_groups(csv, line) || (csv->groups == NULL && !rw_pcm_csv_has_header(csv)))
        return g_steal_pointer(&sockets);
    g_auto(GStrv) cells = split(line, csv->separator);
    bool fine = is_remark(cells) || (csv->groups != NULL ? take_names(csv, cells, error)
                                                         : take_sample(csv, cells, sockets, error));
    return fine ? g_steal_pointer(&sockets) : NULL;
}
