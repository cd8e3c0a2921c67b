/* Slurm's sacct output, with its header and with columns in any order. */
#include <math.h>

#include "common/csv.h"
#include "common/error.h"
#include "tools/simulate/format.h"
#include "tools/simulate/grid.h"

/* A spreadsheet may turn a date into a count of days, which must not pass for seconds. */
static const double EARLIEST_UNIX_TIME = 1e8;

typedef enum {
    SUBMIT,
    ELIGIBLE,
    START,
    END,
    ELAPSED,
    TIME_LIMIT,
    CORES,
    NUMBERS,
    ID = NUMBERS,
    USER,
    STATE,
    NAME,
    FIELDS,
} Field;

typedef struct {
    const char *name;
    Field field;
    bool (*parse)(const char *text, double *number, GError **error);
} Column;

typedef struct {
    RwGrid grid;
    struct {
        const Column *column; /* NULL if the file has none for this field */
        int index;
    } sources[FIELDS];
} Header;

/* sacct names no zone, and only differences matter here. SLURM_TIME_FORMAT=%s gives numbers. */
static bool parse_date(const char *text, double *seconds, GError **error)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(text, utc);
    if (date != NULL)
        *seconds = (double)g_date_time_to_unix(date);
    return date != NULL || (rw_read_number(text, seconds, NULL) && *seconds > EARLIEST_UNIX_TIME) ||
           rw_fail(error, RW_ERROR_INVALID, "'%.40s' is not a time such as 2024-03-01T14:05:00",
                   text);
}

static bool parse_span(const char *text, double *seconds, GError **error)
{
    static const double weights[] = {1, 60, 3600, 86400};
    double parts[G_N_ELEMENTS(weights)];
    char separators[G_N_ELEMENTS(weights) + 1] = "", *end;
    size_t count = 0;
    for (const char *at = text; count < G_N_ELEMENTS(parts) && g_ascii_isdigit(*at); at = end + 1) {
        parts[count] = g_ascii_strtod(at, &end);
        if ((separators[count++] = *end) == '\0')
            break;
    }
    *seconds = 0;
    for (size_t i = 0; i < count; i++)
        *seconds += parts[i] * weights[count - 1 - i];
    return (count > strlen(separators) && *seconds <= RW_MOST_SECONDS &&
            g_strv_contains((const char *[]){":", "::", "-::", NULL}, separators)) ||
           rw_fail(error, RW_ERROR_INVALID, "'%.40s' is not a span such as 2-08:30:00", text);
}

static bool parse_minutes(const char *text, double *seconds, GError **error)
{
    if (!rw_read_number(text, seconds, error))
        return false;
    *seconds *= 60;
    return true;
}

/* Unless told --noconvert, sacct writes 2048 as 2K. */
static bool parse_count(const char *text, double *count, GError **error)
{
    bool kibi = g_str_has_suffix(text, "K");
    g_autofree char *digits = g_strndup(text, strlen(text) - kibi);
    if (!rw_csv_read_number(digits, kibi ? "" : ",.", count) || fabs(*count) > RW_MOST_SECONDS)
        return rw_fail(error, RW_ERROR_INVALID, "'%.40s' is not a number, or is too large", text);
    *count = kibi ? round(*count * 1024) : *count;
    return *count == floor(*count) ||
           rw_fail(error, RW_ERROR_INVALID, "'%.40s' is not a whole number", text);
}

/* Such as "billing=8,cpu=8,mem=24000M". */
static bool parse_resources(const char *text, double *cores, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item != NULL; item++)
        if (g_str_has_prefix(*item, "cpu="))
            return parse_count(*item + strlen("cpu="), cores, error);
    return true;
}

/* Of the columns for one field, the first that the file has is used. */
static const Column columns[] = {
    {"JobID", ID},
    {"JobIDRaw", ID},
    {"User", USER},
    {"UID", USER},
    {"State", STATE},
    {"JobName", NAME},
    {"Submit", SUBMIT, parse_date},
    {"Eligible", ELIGIBLE, parse_date},
    {"Start", START, parse_date},
    {"End", END, parse_date},
    {"ElapsedRaw", ELAPSED, rw_read_number},
    {"Elapsed", ELAPSED, parse_span},
    {"TimelimitRaw", TIME_LIMIT, parse_minutes},
    {"Timelimit", TIME_LIMIT, parse_span},
    {"AllocCPUS", CORES, parse_count},
    {"NCPUS", CORES, parse_count},
    {"AllocTRES", CORES, parse_resources},
    {"ReqCPUS", CORES, parse_count},
};

static bool recognises(const char *line)
{
    const char *name = strcasestr(line, "JobID");
    /* A job's name or command may mention it too, but a header has no date. */
    return name != NULL && strpbrk(line, ":=") == NULL;
}

static bool has(const Header *header, Field field)
{
    return header->sources[field].column != NULL;
}

static const char *first_missing(const Header *header)
{
    if (!has(header, ID))
        return "JobID";
    if (!has(header, SUBMIT))
        return "Submit";
    if (!has(header, ELAPSED) && !(has(header, START) && has(header, END)))
        return "Elapsed";
    return has(header, CORES) ? NULL : "AllocCPUS";
}

static bool read_header(Header *header, char *line, GError **error)
{
    char *names[RW_MAX_COLUMNS];
    *header = (Header){0};
    if (!rw_grid_read_header(&header->grid, line, names, error))
        return false;
    for (const Column *column = columns; column < columns + G_N_ELEMENTS(columns); column++) {
        int index = rw_grid_find(&header->grid, names, column->name);
        if (index >= 0 && !has(header, column->field)) {
            header->sources[column->field].column = column;
            header->sources[column->field].index = index;
        }
    }
    if (has(header, NAME))
        header->grid.free_text = header->sources[NAME].index;
    return first_missing(header) == NULL ||
           rw_fail(error, RW_ERROR_INVALID,
                   "no column %s; export with sacct --allusers --parsable2 --starttime DATE "
                   "--format JobID,User,Submit,Eligible,Start,End,Elapsed,Timelimit,AllocCPUS",
                   first_missing(header));
}

static const char *text_of(const Header *header, char **cells, Field field)
{
    return has(header, field) ? cells[header->sources[field].index] : "";
}

static bool is_absent(const char *text)
{
    /* Aligned columns cut "Partition_Limit" short. */
    static const char *const words[] = {"Unknown", "None", "UNLIMITED", "INVALID", "Partition"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strncasecmp(text, words[i], strlen(words[i])) == 0)
            return true;
    return *text == '\0';
}

/* What the row does not give is NAN. */
static bool read_numbers(const Header *header, char **cells, double *numbers, GError **error)
{
    for (Field field = 0; field < NUMBERS; field++) {
        const char *text = text_of(header, cells, field);
        const Column *column = header->sources[field].column;
        numbers[field] = NAN;
        if (!is_absent(text) && !column->parse(text, &numbers[field], error))
            return rw_fail_within(error, "%s: ", column->name);
    }
    return true;
}

static bool read_job(RwReader *reader, char **cells, GError **error)
{
    const Header *header = reader->state;
    const char *id = text_of(header, cells, ID), *state = text_of(header, cells, STATE);
    double field[NUMBERS];
    if (strchr(id, '.') != NULL)
        return rw_reader_leave_out(reader, RW_LEFT_STEP);
    if (!read_numbers(header, cells, field, error))
        return false;
    if ((has(header, START) && isnan(field[START])) || g_str_equal(state, "PENDING"))
        return rw_reader_leave_out(reader, RW_LEFT_NEVER_STARTED);
    if ((has(header, END) && isnan(field[END])) || g_str_equal(state, "RUNNING"))
        return rw_reader_leave_out(reader, RW_LEFT_UNFINISHED);
    if (isnan(field[SUBMIT]))
        return rw_reader_leave_out(reader, RW_LEFT_NO_SUBMIT_TIME);

    /* No scheduler could have started a job while it was held, or waited for another. */
    double submit = fmax(field[SUBMIT], field[ELIGIBLE]);
    double seconds = isnan(field[ELAPSED]) ? field[END] - field[START] : field[ELAPSED];
    RwWork work = {
        {id, text_of(header, cells, USER), .submit = submit, .time_limit = field[TIME_LIMIT]},
        {fmax(seconds, 0), .logged_wait = has(header, START) ? fmax(field[START] - submit, 0) : -1},
    };
    rw_reader_add_logged(reader, work, fmax(field[CORES], 0));
    return true;
}

static bool read_line(RwReader *reader, char *line, GError **error)
{
    Header *header = reader->state = reader->state ?: g_new(Header, 1);
    char *cells[RW_MAX_COLUMNS];
    /* Exports that were joined have a header each. */
    if (recognises(line))
        return read_header(header, line, error);
    if (rw_grid_is_filler(&header->grid, line))
        return true;
    return rw_grid_read_row(&header->grid, line, cells, error) && read_job(reader, cells, error);
}

const RwFormat rw_format_sacct = {"sacct", false, recognises, read_line};
