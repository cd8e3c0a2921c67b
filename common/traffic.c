#include "common/traffic.h"

#include <math.h>

#include "common/csv.h"
#include "common/error.h"
#include "common/file.h"

enum {
    MAX_MATRIX_RANKS = 8192,
    MAX_CHANNELS = 1 << 22,
    /* Fewer numbers that count up may well be traffic, in a matrix that is not square. */
    FEWEST_BARE_LABELS = 4,
    MAX_NUMBER_LENGTH = 63,
};

/* What a cell holds in place of a number. */
static const float BLANK = -1, NO_AMOUNT = -2;
static const double MAX_BYTES = 1e18;

typedef struct {
    const char *text;
    uint32_t line;
    uint32_t first, count; /* among the cells */
} Row;

typedef struct {
    char separator;
    GArray *cells;   /* of float */
    GArray *rows;    /* of Row */
    uint32_t labels; /* columns before the numbers: 0 or 1 */
    bool headed;
} Sheet;

static float read_number(const char *text, size_t length, char separator)
{
    if (length == 0 || length > MAX_NUMBER_LENGTH)
        return length == 0 ? BLANK : NO_AMOUNT;
    uint64_t whole = 0;
    size_t digits = 0;
    for (; digits < length && g_ascii_isdigit(text[digits]); digits++)
        whole = whole * 10 + (uint64_t)(text[digits] - '0');
    if (digits == length && digits < 19)
        return (float)whole;

    char number[MAX_NUMBER_LENGTH + 1] = {0};
    double value;
    memcpy(number, text, length);
    /* Bytes are seldom fractions, and those who separate with ';' have no decimal point. */
    bool read = rw_csv_read_number(number, separator == ';' ? ",." : ",", &value);
    return read && value >= 0 && value <= MAX_BYTES ? (float)value : NO_AMOUNT;
}

static float cell(const Sheet *sheet, const Row *row, uint32_t column)
{
    return column < row->count ? g_array_index(sheet->cells, float, row->first + column) : BLANK;
}

/* Leaves out blank rows, comments, and rows of text above the numbers. Returns the line's end. */
static const char *read_row(Sheet *sheet, const char *at, uint32_t line)
{
    Row row = {at, line, sheet->cells->len};
    bool any_number = false;
    if (*at == '#')
        return at + strcspn(at, "\r\n");
    for (uint32_t column = 1;; at++, column++) {
        const char *start;
        size_t length;
        at = rw_csv_cut_cell(at, sheet->separator, &start, &length);
        float value = read_number(start, length, sheet->separator);
        g_array_append_val(sheet->cells, value);
        any_number = any_number || value >= 0;
        row.count = value != BLANK ? column : row.count;
        if (rw_csv_ends_line(*at))
            break;
    }
    if (any_number || (row.count > 0 && sheet->rows->len > 0))
        g_array_append_val(sheet->rows, row);
    else
        sheet->headed = sheet->headed || row.count > 1;
    return at;
}

static bool read_rows(Sheet *sheet, const char *at, GError **error)
{
    for (uint32_t line = 1; *at != '\0'; line++) {
        at = rw_csv_next_line(read_row(sheet, at, line));
        if (sheet->rows->len > MAX_MATRIX_RANKS + 1)
            return rw_fail(error, RW_ERROR_INVALID, "line %u: over %d ranks", line,
                           MAX_MATRIX_RANKS);
    }
    return sheet->rows->len > 0 || rw_fail(error, RW_ERROR_INVALID, "line 1: no row of numbers");
}

static const Row *row_at(const Sheet *sheet, uint32_t index)
{
    return &g_array_index(sheet->rows, Row, index);
}

/* Such as "0,1,2" or ",1,2,3" above three rows. */
static bool has_numbered_header(const Sheet *sheet)
{
    const Row *top = row_at(sheet, 0);
    uint32_t from = cell(sheet, top, 0) < 0;
    bool numbered = top->count - from == sheet->rows->len - 1 && cell(sheet, top, from) <= 1;
    for (uint32_t column = from + 1; column < top->count; column++)
        numbered = numbered && cell(sheet, top, column) == cell(sheet, top, column - 1) + 1;
    return numbered && (from > 0 || top->count >= FEWEST_BARE_LABELS);
}

/* A first column too many, of names or of numbers that count up. */
static bool has_labels(const Sheet *sheet)
{
    bool labelled = row_at(sheet, 0)->count == sheet->rows->len + 1;
    for (uint32_t i = 1; i < sheet->rows->len; i++) {
        float label = cell(sheet, row_at(sheet, i), 0);
        labelled = labelled && (label < 0 || label == cell(sheet, row_at(sheet, i - 1), 0) + 1);
    }
    return labelled && (sheet->headed || cell(sheet, row_at(sheet, 0), 0) < 0 ||
                        sheet->rows->len >= FEWEST_BARE_LABELS);
}

static bool refuse_cell(const Sheet *sheet, const Row *row, uint32_t column, GError **error)
{
    const char *at = row->text, *start = at;
    size_t length = 0;
    for (uint32_t i = 0; i <= column; i++)
        at = rw_csv_cut_cell(at + (i > 0), sheet->separator, &start, &length);
    g_autofree char *text = g_utf8_make_valid(start, (gssize)MIN(length, 40));
    return rw_fail(error, RW_ERROR_INVALID, "line %u: field %u: '%s' is not a number of bytes",
                   row->line, column + 1, text);
}

/* What a rank sends to itself does not count, and may be blank. */
static bool check_row(const Sheet *sheet, uint32_t rank, GError **error)
{
    const Row *row = row_at(sheet, rank);
    uint32_t width = sheet->labels + sheet->rows->len, own = sheet->labels + rank;
    for (uint32_t column = sheet->labels; column < row->count; column++)
        if (cell(sheet, row, column) < 0 && (cell(sheet, row, column) != BLANK || column != own))
            return refuse_cell(sheet, row, column, error);
    if (row->count == width || (row->count == own && own + 1 == width))
        return true;
    return rw_fail(error, RW_ERROR_INVALID,
                   "line %u: field %u: the matrix must be square, but it has %u row%s and this one "
                   "has %u number%s",
                   row->line, MIN(row->count, width) + 1, sheet->rows->len,
                   rw_plural(sheet->rows->len), row->count - sheet->labels,
                   rw_plural(row->count - sheet->labels));
}

static double both_ways(const Sheet *sheet, uint32_t a, uint32_t b)
{
    return (double)cell(sheet, row_at(sheet, a), sheet->labels + b) +
           cell(sheet, row_at(sheet, b), sheet->labels + a);
}

static Rw__RecordedTraffic *fold(const Sheet *sheet, GError **error)
{
    uint32_t ranks = sheet->rows->len;
    size_t channels = 0;
    double largest = 0;
    for (uint32_t low = 0; low < ranks; low++) {
        for (uint32_t high = low + 1; high < ranks; high++) {
            channels += both_ways(sheet, low, high) > 0;
            largest = MAX(largest, both_ways(sheet, low, high));
        }
    }
    if (channels > MAX_CHANNELS) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                    "over %d pairs of ranks talk; set the lightest to 0", MAX_CHANNELS);
        return NULL;
    }
    /* Only proportions matter, and small numbers may well be fractions of a larger unit. */
    double scale = largest > 0 && largest < 1e6 ? 1e12 / largest : 1;
    Rw__RecordedTraffic *traffic = RW_NEW(recorded_traffic);
    traffic->ranks = ranks;
    traffic->low = g_new(uint32_t, channels);
    traffic->high = g_new(uint32_t, channels);
    traffic->bytes = g_new(uint64_t, channels);
    for (uint32_t low = 0; low < ranks; low++) {
        for (uint32_t high = low + 1; high < ranks; high++) {
            if (both_ways(sheet, low, high) > 0) {
                traffic->low[traffic->n_low++] = low;
                traffic->high[traffic->n_high++] = high;
                traffic->bytes[traffic->n_bytes++] =
                    (uint64_t)(both_ways(sheet, low, high) * scale);
            }
        }
    }
    return traffic;
}

Rw__RecordedTraffic *rw_traffic_parse(const char *text, GError **error)
{
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(float));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(Row));
    Sheet sheet = {rw_csv_find_separator(text), cells, rows};
    if (!read_rows(&sheet, text, error))
        return NULL;
    if (has_numbered_header(&sheet)) {
        g_array_remove_index(rows, 0);
        sheet.headed = true;
    }
    sheet.labels = has_labels(&sheet);
    for (uint32_t rank = 0; rank < rows->len; rank++)
        if (!check_row(&sheet, rank, error))
            return NULL;
    return fold(&sheet, error);
}

Rw__RecordedTraffic *rw_traffic_load(const char *path, GError **error)
{
    g_autofree char *text = rw_file_read_text(path, error);
    if (text == NULL)
        return NULL;
    Rw__RecordedTraffic *traffic = rw_traffic_parse(text, error);
    if (traffic == NULL)
        g_prefix_error(error, "%s: ", path);
    return traffic;
}

bool rw_traffic_check(const Rw__RecordedTraffic *traffic, GError **error)
{
    if (traffic->ranks == 0 || traffic->n_low != traffic->n_bytes ||
        traffic->n_high != traffic->n_bytes || traffic->n_bytes > MAX_CHANNELS)
        return rw_fail(error, RW_ERROR_INVALID,
                       "needs ranks, and three lists of one length up to %d", MAX_CHANNELS);
    for (size_t i = 0; i < traffic->n_bytes; i++)
        if (traffic->low[i] >= traffic->high[i] || traffic->high[i] >= traffic->ranks)
            return rw_fail(error, RW_ERROR_INVALID, "channel %zu: needs low < high < ranks", i);
    return true;
}
