#include "tools/simulate/read.h"

#include "common/error.h"
#include "tools/simulate/format.h"
#include "tools/simulate/grid.h"

/* Less than this rounds to nothing in a schedule. */
static const double SHORTEST_RUN = 0.0005;

/* Exports that overlap repeat a record. An ID alone also comes back when a job is requeued. */
static bool is_repeated(const RwReader *reader, const RwAsk *ask)
{
    guint after = GPOINTER_TO_UINT(g_hash_table_lookup(reader->seen, ask->id));
    return after > 0 && rw_workload_job(reader->workload, after - 1)->ask.submit == ask->submit;
}

void rw_reader_add(RwReader *reader, RwWork work)
{
    GArray *jobs = reader->workload->jobs;
    if (work.truth.seconds < SHORTEST_RUN) {
        rw_reader_leave_out(reader, RW_LEFT_NO_RUN_TIME);
    } else if (work.ask.ranks == 0) {
        rw_reader_leave_out(reader, RW_LEFT_NO_CORES);
    } else if (is_repeated(reader, &work.ask)) {
        rw_reader_leave_out(reader, RW_LEFT_REPEATED);
    } else {
        if (work.ask.time_limit > RW_LONGEST_LIMIT)
            work.ask.time_limit = 0;
        rw_workload_keep_names(reader->workload, &work.ask);
        work.truth.submitter = work.ask.user;
        work.truth.logged_end =
            work.ask.submit + MAX(work.truth.logged_wait, 0) + work.truth.seconds;
        g_array_append_val(jobs, work);
        g_hash_table_insert(reader->seen, (gpointer)work.ask.id, GUINT_TO_POINTER(jobs->len));
    }
}

void rw_reader_add_logged(RwReader *reader, RwWork work, double cores)
{
    RwAsk *ask = &work.ask;
    ask->ranks = ask->min_ranks = ask->max_ranks = (uint32_t)CLAMP(cores, 0, UINT32_MAX);
    /* A job that ran past its limit was in fact allowed that long. */
    ask->time_limit = ask->time_limit > 0 ? MAX(ask->time_limit, work.truth.seconds) : 0;
    rw_reader_add(reader, work);
}

/* A spreadsheet may have put a title above sacct's header, and *line then moves on to that. */
static const RwFormat *recognise(RwLines *lines, char **line, GError **error)
{
    static const RwFormat *const formats[] = {&rw_format_jsonl, &rw_format_swf, &rw_format_sacct};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (formats[i]->recognises(*line + strspn(*line, " \t")))
            return formats[i];
    g_autofree char *first = g_strdup_printf("line %u: '%.40s'", rw_lines_number(lines), *line);
    for (int i = 0; i < RW_MAX_TITLE_ROWS && (*line = rw_lines_next(lines, NULL)) != NULL; i++)
        if (rw_format_sacct.recognises(*line))
            return &rw_format_sacct;
    g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                "%s does not begin an SWF log, JSON Lines with one job a line, or sacct "
                "output with its header",
                first);
    return NULL;
}

static bool read_lines(RwReader *reader, RwLines *lines, GError **error)
{
    const RwFormat *format = NULL;
    GError *cause = NULL;
    for (char *line; cause == NULL && (line = rw_lines_next(lines, &cause)) != NULL;) {
        if (*line == '#')
            continue;
        if (format == NULL && (format = recognise(lines, &line, error)) == NULL)
            return false;
        format->read_line(reader, line, &cause);
    }
    if (cause != NULL) {
        g_propagate_prefixed_error(error, cause, "line %u: ", rw_lines_number(lines));
        return false;
    }
    if (format == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "the file is empty");
    reader->workload->format = format->name;
    reader->workload->has_curves = format->has_curves;
    return true;
}

RwWorkload *rw_workload_read(const char *path, GError **error)
{
    g_autoptr(RwLines) lines = rw_lines_open(path, error);
    if (lines == NULL)
        return NULL;
    g_autoptr(RwWorkload) workload = rw_workload_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    RwReader reader = {workload, seen};
    bool read = read_lines(&reader, lines, error) || rw_fail_within(error, "%s: ", path);
    g_free(reader.state);
    return read ? g_steal_pointer(&workload) : NULL;
}
