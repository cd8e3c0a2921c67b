/* The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, with -1 for
 * what is unknown, below comments that start with a semicolon. */
#include "common/error.h"
#include "common/options.h"
#include "common/units.h"
#include "tools/simulate/format.h"

enum {
    ID = 0,
    SUBMIT = 1,
    WAIT = 2,
    RUN_TIME = 3,
    ALLOCATED_CORES = 4,
    REQUESTED_CORES = 7,
    REQUESTED_TIME = 8,
    STATUS = 10,
    USER = 11,
    FIELDS = 18,
};

enum {
    /* A job that was swapped out has a line for each part, beside the line for the whole. */
    STATUS_FIRST_PART = 2,
    STATUS_LAST_PART = 4,
    STATUS_CANCELLED = 5,
};

static bool recognises(const char *line)
{
    return *line == ';' || (g_ascii_isdigit(*line) && strchr(line, '|') == NULL);
}

static void read_comment(RwWorkload *workload, const char *comment)
{
    static const char key[] = "MaxProcs:";
    comment += strspn(comment, "; \t");
    if (g_str_has_prefix(comment, key))
        rw_parse_count(comment + strlen(key), RW_MAX_RANKS, &workload->logged_cores, NULL);
}

static bool split(char *line, const char **words, GError **error)
{
    int count = 0;
    char *rest;
    for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        if (count++ < FIELDS)
            words[count - 1] = word;
    return count == FIELDS || rw_fail(error, RW_ERROR_INVALID,
                                      "%d field%s, but a job in SWF has %d, with spaces between",
                                      count, rw_plural(count), FIELDS);
}

static bool read_numbers(const char **words, double *numbers, GError **error)
{
    static const int used[] = {SUBMIT,          WAIT,           RUN_TIME, ALLOCATED_CORES,
                               REQUESTED_CORES, REQUESTED_TIME, STATUS};
    for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
        if (!rw_read_number(words[used[i]], &numbers[used[i]], error))
            return rw_fail_within(error, "field %d: ", used[i] + 1);
    return true;
}

static bool read_line(RwReader *reader, char *line, GError **error)
{
    const char *words[FIELDS];
    double field[FIELDS];
    if (line[strspn(line, " \t")] == ';') {
        read_comment(reader->workload, line);
        return true;
    }
    if (!split(line, words, error) || !read_numbers(words, field, error))
        return false;
    if (field[STATUS] >= STATUS_FIRST_PART && field[STATUS] <= STATUS_LAST_PART)
        return rw_reader_leave_out(reader, RW_LEFT_STEP);
    if (field[STATUS] == STATUS_CANCELLED && (field[RUN_TIME] <= 0 || field[ALLOCATED_CORES] <= 0))
        return rw_reader_leave_out(reader, RW_LEFT_NEVER_STARTED);
    if (field[SUBMIT] < 0)
        return rw_reader_leave_out(reader, RW_LEFT_NO_SUBMIT_TIME);

    const char *user = g_str_equal(words[USER], "-1") ? NULL : words[USER];
    RwWork work = {
        {words[ID], user, .submit = field[SUBMIT], .time_limit = field[REQUESTED_TIME]},
        {.seconds = field[RUN_TIME], .logged_wait = field[WAIT]},
    };
    rw_reader_add_logged(reader, work,
                         field[field[ALLOCATED_CORES] < 0 ? REQUESTED_CORES : ALLOCATED_CORES]);
    return true;
}

const RwFormat rw_format_swf = {"SWF", false, recognises, read_line};
