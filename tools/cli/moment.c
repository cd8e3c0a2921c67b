#include "tools/cli/moment.h"

#include "common/units.h"
#include "tools/cli/arguments.h"

/* GLib wants a time of day, with seconds. */
static GDateTime *parse_date(const char *text)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    size_t length = strlen(text);
    const char *rest = length == strlen("2026-03-01")         ? "T00:00:00"
                       : length == strlen("2026-03-01T12:30") ? ":00"
                                                              : "";
    g_autofree char *whole = g_strconcat(text, rest, NULL);
    return g_date_time_new_from_iso8601(whole, local);
}

bool rw_cli_parse_moment(const char *flag, const char *text, double *time, GError **error)
{
    if (text == NULL)
        return true;
    double ago;
    g_autoptr(GDateTime) date = parse_date(text);
    if (date == NULL && !rw_parse_duration(text, &ago, NULL))
        return rw_fail_usage(error, "%s: '%s' is no time; write " RW_MOMENT_HELP, flag, text);
    /* In a request, 0 stands for no time at all. */
    *time = MAX(date != NULL ? (double)g_date_time_to_unix(date) : rw_now() - ago, 1);
    return true;
}
