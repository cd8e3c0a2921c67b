#include "agent/sensors/monitoring.h"

#include "common/error.h"
#include "common/file.h"

enum {
    MOST_RANKS = 2048, /* the matrix is dense until it is thinned */
};

typedef struct {
    uint32_t ranks;
    uint64_t *bytes; /* symmetric, ranks x ranks */
    bool *kept;      /* above the diagonal */
} Matrix;

static bool take_number(const char **at, const char *then, uint64_t *number)
{
    char *end;
    if (!g_ascii_isdigit(**at))
        return false;
    *number = g_ascii_strtoull(*at, &end, 10);
    *at = end + strlen(then);
    return strncmp(end, then, strlen(then)) == 0;
}

static uint64_t scaled(uint64_t count, double scale)
{
    return (uint64_t)MIN((double)count * scale, 0x1p63);
}

static double read_scale(const char *prefix, uint32_t rank)
{
    g_autofree char *path = g_strdup_printf("%s.%u.scale", prefix, rank);
    g_autofree char *percent = rw_file_read(path, NULL, NULL);
    return MAX((double)g_ascii_strtoull(percent ?: "", NULL, 10) / 100, 1);
}

/* "E <from> <to> <n> bytes <n> msgs sent", with tabs. */
static bool add_line(Matrix *matrix, Rw__RecordedTraffic *traffic, const char *at, double scale)
{
    uint64_t from, to, bytes, messages;
    if (!take_number(&at, "\t", &from) || !take_number(&at, "\t", &to) ||
        !take_number(&at, " bytes\t", &bytes) || !take_number(&at, " msgs", &messages) ||
        MAX(from, to) >= matrix->ranks)
        return false;
    bytes = scaled(bytes, scale);
    traffic->total_messages += scaled(messages, scale);
    if (from != to) {
        traffic->total_bytes += bytes;
        matrix->bytes[from * matrix->ranks + to] += bytes;
        matrix->bytes[to * matrix->ranks + from] += bytes;
    }
    return true;
}

/* E lines are the program's messages and I lines those inside collectives, which C lines would
 * count again. */
static bool add_file(Matrix *matrix, Rw__RecordedTraffic *traffic, const char *path, double scale,
                     GError **error)
{
    g_autofree char *text = rw_file_read(path, NULL, error);
    if (text == NULL)
        return false;
    if (strstr(text, "# OSC") == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "%s is cut short", path);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (int i = 0; lines[i] != NULL; i++)
        if ((g_str_has_prefix(lines[i], "E\t") || g_str_has_prefix(lines[i], "I\t")) &&
            !add_line(matrix, traffic, lines[i] + 2, scale))
            return rw_fail(error, RW_ERROR_INVALID, "%s, line %d: not a channel between %u ranks",
                           path, i + 1, matrix->ranks);
    return true;
}

static int heavier_first(gconstpointer a, gconstpointer b, gpointer row)
{
    uint64_t first = ((uint64_t *)row)[*(const uint32_t *)a];
    uint64_t second = ((uint64_t *)row)[*(const uint32_t *)b];
    return (first < second) - (first > second);
}

/* The sort is stable and starts at the next rank, so an even all-to-all thins to a band and not to
 * a star around rank 0. */
static void keep_heaviest(Matrix *matrix, size_t rank)
{
    size_t ranks = matrix->ranks;
    uint64_t *row = &matrix->bytes[rank * ranks];
    g_autoptr(GArray) partners = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t step = 1; step < ranks; step++) {
        uint32_t partner = (uint32_t)((rank + step) % ranks);
        if (row[partner] > 0)
            g_array_append_val(partners, partner);
    }
    g_array_sort_with_data(partners, heavier_first, row);
    for (guint i = 0; i < MIN(partners->len, RW_TRAFFIC_PARTNERS); i++) {
        size_t partner = g_array_index(partners, uint32_t, i);
        matrix->kept[MIN(rank, partner) * ranks + MAX(rank, partner)] = true;
    }
}

static void add_kept(const Matrix *matrix, uint32_t low, Rw__RecordedTraffic *traffic)
{
    for (uint32_t high = low + 1; high < matrix->ranks; high++) {
        size_t cell = (size_t)low * matrix->ranks + high;
        if (matrix->kept[cell]) {
            RW_APPEND(traffic, low, low);
            RW_APPEND(traffic, high, high);
            RW_APPEND(traffic, bytes, matrix->bytes[cell]);
        }
    }
}

Rw__RecordedTraffic *rw_monitoring_read(const char *prefix, uint32_t ranks, GError **error)
{
    if (ranks > MOST_RANKS) {
        g_set_error(error, RW_ERROR, RW_ERROR_EXHAUSTED, "more than %d ranks", MOST_RANKS);
        return NULL;
    }
    size_t cells = (size_t)ranks * ranks;
    g_autofree uint64_t *bytes = g_new0(uint64_t, cells);
    g_autofree bool *kept = g_new0(bool, cells);
    Matrix matrix = {ranks, bytes, kept};
    rw_auto Rw__RecordedTraffic *traffic = RW_NEW(recorded_traffic);
    traffic->ranks = ranks;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        g_autofree char *path = g_strdup_printf("%s.%u.prof", prefix, rank);
        if (!add_file(&matrix, traffic, path, read_scale(prefix, rank), error))
            return NULL;
    }
    for (uint32_t rank = 0; rank < ranks; rank++)
        keep_heaviest(&matrix, rank);
    for (uint32_t rank = 0; rank < ranks; rank++)
        add_kept(&matrix, rank, traffic);
    return g_steal_pointer(&traffic);
}
