#include "tools/offline/runs_file.h"

#include <math.h>

#include "common/csv.h"
#include "common/error.h"
#include "common/json.h"
#include "common/options.h"
#include "common/units.h"
#include "tools/simulate/grid.h"
#include "tools/simulate/lines.h"

enum {
    APP,
    RANKS,
    SECONDS,
    INPUT, /* the only one that may be missing */
    COLUMNS,
};

static const char *const column_names[COLUMNS] = {"app", "ranks", "seconds", "input"};

typedef struct {
    RwGrid grid;
    int columns[COLUMNS]; /* where each is, or -1 */
} Header;

static bool read_header(Header *header, char *line, GError **error)
{
    char *names[RW_MAX_COLUMNS];
    if (!rw_grid_read_header(&header->grid, line, names, error))
        return false;
    for (int column = 0; column < COLUMNS; column++) {
        header->columns[column] = rw_grid_find(&header->grid, names, column_names[column]);
        if (header->columns[column] < 0 && column != INPUT)
            return rw_fail(error, RW_ERROR_INVALID,
                           "no column '%s'; expected a header such as app,ranks,seconds,input",
                           column_names[column]);
    }
    return true;
}

static Rw__Profile *profile_of(Rw__ImportAppsRequest *request, const char *app)
{
    RW_EACH_FIELD (Rw__Profile, profile, request, profiles)
        if (g_str_equal(profile->app, app))
            return profile;
    Rw__Profile *profile = RW_NEW(profile);
    rw_set_string(&profile->app, app);
    RW_APPEND(request, profiles, profile);
    return profile;
}

static bool read_ranks(const char *text, uint32_t *ranks, GError **error)
{
    double number;
    if (!rw_csv_read_number(text, ",.", &number) || number < 1 || number > RW_MAX_RANKS ||
        number != floor(number))
        return rw_fail(error, RW_ERROR_INVALID, "ranks: '%s' is not a whole number from 1 to %d",
                       text, RW_MAX_RANKS);
    *ranks = (uint32_t)number;
    return true;
}

static bool read_seconds(const char *text, char delimiter, double *seconds, GError **error)
{
    double other;
    bool read = rw_csv_read_number(text, delimiter == ',' ? "," : "", seconds);
    if (read && rw_csv_read_number(text, delimiter == ';' ? "." : ",", &other) && other != *seconds)
        return rw_fail(error, RW_ERROR_INVALID,
                       "seconds: '%s' may be %g or %g; save the file with commas between its cells",
                       text, *seconds, other);
    return (read && *seconds > 0) || rw_parse_duration(text, seconds, NULL) ||
           rw_fail(error, RW_ERROR_INVALID, "seconds: '%s' is not a time such as 92.5 or 01:30:00",
                   text);
}

static bool read_row(Rw__ImportAppsRequest *request, const Header *header, char *line,
                     GError **error)
{
    char *cells[RW_MAX_COLUMNS];
    const int *at = header->columns;
    rw_auto Rw__Profile__Run *run = RW_NEW(profile__run);
    if (!rw_grid_read_row(&header->grid, line, cells, error))
        return false;
    if (g_str_equal(cells[0], "Total")) /* a spreadsheet's sum */
        return true;
    if (!read_seconds(cells[at[SECONDS]], header->grid.delimiter, &run->seconds, error) ||
        !read_ranks(cells[at[RANKS]], &run->ranks, error))
        return false;
    if (*cells[at[APP]] == '\0' || !g_utf8_validate(cells[at[APP]], -1, NULL))
        return rw_fail(error, RW_ERROR_INVALID, "app: empty, or not UTF-8");
    rw_set_string(&run->input, at[INPUT] >= 0 ? cells[at[INPUT]] : "");
    Rw__Profile *profile = profile_of(request, cells[at[APP]]);
    RW_APPEND(profile, runs, g_steal_pointer(&run));
    return true;
}

/* Rows of titles may come first. Without a header, the first line is what is wrong. */
static bool find_header(Header *header, RwLines *lines, char *line, GError **error)
{
    unsigned first = rw_lines_number(lines);
    if (read_header(header, line, error))
        return true;
    for (int i = 0; i < RW_MAX_TITLE_ROWS && (line = rw_lines_next(lines, NULL)) != NULL; i++) {
        if (read_header(header, line, NULL)) {
            g_clear_error(error);
            return true;
        }
    }
    return rw_fail_within(error, "line %u: ", first);
}

static bool read_csv(Rw__ImportAppsRequest *request, RwLines *lines, char *line, GError **error)
{
    Header header;
    if (!find_header(&header, lines, line, error))
        return false;
    while ((line = rw_lines_next(lines, error)) != NULL)
        if (!rw_grid_is_filler(&header.grid, line) && !read_row(request, &header, line, error))
            break;
    return *error == NULL || rw_fail_within(error, "line %u: ", rw_lines_number(lines));
}

static bool add_app(Rw__ImportAppsRequest *request, json_t *object, GError **error)
{
    rw_auto Rw__App *app = rw_json_to_message(&rw__app__descriptor, object, error);
    if (app == NULL)
        return false;
    Rw__Profile *profile = profile_of(request, app->app);
    RW_EACH_FIELD (Rw__Profile__Run, run, app, runs)
        RW_APPEND(profile, runs, rw_message_copy(run));
    return true;
}

static bool read_json(Rw__ImportAppsRequest *request, RwLines *lines, char *line, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; line != NULL; line = rw_lines_next(lines, error))
        g_string_append_printf(text, "%s\n", line);
    json_error_t why;
    g_autoptr(json_t) json = json_loads(text->str, JSON_REJECT_DUPLICATES, &why);
    if (*error != NULL)
        return false;
    if (json == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "line %d: not JSON: %s", why.line, why.text);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!add_app(request, json_array_get(json, i), error))
            return rw_fail_within(error, "app %zu: ", i + 1);
    return json_is_array(json) || add_app(request, json, error);
}

static bool read_lines(Rw__ImportAppsRequest *request, RwLines *lines, GError **error)
{
    char *first = rw_lines_next(lines, error);
    if (first != NULL && strspn(g_strchug(first), "[{") > 0)
        read_json(request, lines, first, error);
    else if (first != NULL)
        read_csv(request, lines, first, error);
    return *error == NULL &&
           (request->n_profiles > 0 || rw_fail(error, RW_ERROR_INVALID, "no run is listed"));
}

Rw__ImportAppsRequest *rw_runs_file_read(const char *path, GError **error)
{
    g_autoptr(RwLines) lines = rw_lines_open(path, error);
    rw_auto Rw__ImportAppsRequest *request = RW_NEW(import_apps_request);
    GError *cause = NULL;
    if (lines != NULL && read_lines(request, lines, &cause))
        return g_steal_pointer(&request);
    if (cause != NULL)
        g_propagate_prefixed_error(error, cause, "%s: ", path);
    return NULL;
}
