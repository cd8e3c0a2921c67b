#include "common/units.h"

#include <math.h>

#include "common/error.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

bool rw_parse_count(const char *text, uint32_t most, uint32_t *count, GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    guint64 value;
    if (!g_ascii_string_to_unsigned(digits, 10, 1, most, &value, NULL))
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a whole number from 1 to %u", text,
                       most);
    *count = (uint32_t)value;
    return true;
}

/* Reads a plain decimal number and the word after it, in lower case, and moves *text past both. */
static char *read_quantity(const char **text, double *number)
{
    const char *at = *text + strspn(*text, " ");
    g_autofree char *digits = g_strndup(at, strspn(at, "0123456789."));
    char *end;
    *number = g_ascii_strtod(digits, &end);
    if (end == digits || *end != '\0')
        return NULL;
    at += strlen(digits);
    at += strspn(at, " ");
    size_t letters = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z);
    *text = at + letters + strspn(at + letters, " ");
    return g_ascii_strdown(at, (gssize)letters);
}

static double seconds_in(const char *unit)
{
    static const struct {
        const char *names[6];
        double seconds;
    } units[] = {
        {{"ms"}, 0.001},
        {{"s", "sec", "secs", "second", "seconds"}, 1},
        {{"m", "min", "mins", "minute", "minutes"}, MINUTE},
        {{"h", "hr", "hrs", "hour", "hours"}, HOUR},
        {{"d", "day", "days"}, DAY},
    };
    for (size_t i = 0; unit != NULL && i < G_N_ELEMENTS(units); i++)
        if (g_strv_contains(units[i].names, unit))
            return units[i].seconds;
    return NAN;
}

static double parse_terms(const char *text)
{
    double total = 0;
    while (*text != '\0' && !isnan(total)) {
        double number;
        g_autofree char *unit = read_quantity(&text, &number);
        total += number * seconds_in(unit);
    }
    return total;
}

static double parse_clock(const char *text)
{
    static const double weights[] = {DAY, HOUR, MINUTE, 1};
    g_auto(GStrv) parts = g_regex_split_simple(
        "^ *(?:([0-9]+)-)?([0-9]+):([0-5]?[0-9]):([0-5]?[0-9]) *$", text, 0, 0);
    if (g_strv_length(parts) <= G_N_ELEMENTS(weights))
        return NAN;
    double total = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(weights); i++)
        total += g_ascii_strtod(parts[i + 1], NULL) * weights[i];
    return total;
}

bool rw_parse_duration(const char *text, double *seconds, GError **error)
{
    bool clock = g_str_is_ascii(text) && strchr(text, ':') != NULL;
    double total = clock ? parse_clock(text) : parse_terms(text);
    if (!(total > 0 && isfinite(total)))
        return rw_fail(error, RW_ERROR_INVALID,
                       "'%s' is not a time with a unit, such as 90s, 45m, 1h30m, 2d or 01:30:00",
                       text);
    *seconds = total;
    return true;
}

static double bytes_in(const char *unit)
{
    static const char prefixes[] = "kmgt";
    static const char *const endings[] = {"", "b", "i", "ib", NULL};
    const char *prefix = unit != NULL && *unit != '\0' ? strchr(prefixes, *unit) : NULL;
    if (prefix == NULL || !g_strv_contains(endings, unit + 1))
        return NAN;
    return pow(1024, (double)(prefix - prefixes + 1));
}

bool rw_parse_bytes(const char *text, uint64_t *bytes, GError **error)
{
    const char *rest = text;
    double number;
    g_autofree char *unit = read_quantity(&rest, &number);
    double total = number * bytes_in(unit);
    if (*rest != '\0' || !(total >= 1 && total < 0x1p62))
        return rw_fail(error, RW_ERROR_INVALID,
                       "'%s' is not a size with a unit, such as 512M or 2G", text);
    *bytes = (uint64_t)total;
    return true;
}

bool rw_parse_watts(const char *text, double *watts, GError **error)
{
    const char *rest = text;
    double number;
    g_autofree char *unit = read_quantity(&rest, &number);
    double scale = !g_strcmp0(unit, "w")    ? 1
                   : !g_strcmp0(unit, "kw") ? 1e3
                   : !g_strcmp0(unit, "mw") ? 1e6
                                            : NAN;
    if (*rest != '\0' || !(number * scale >= 1 && number * scale <= 1e9))
        return rw_fail(error, RW_ERROR_INVALID,
                       "'%s' is not a power from 1W to 1000MW, such as 400W or 12kW", text);
    *watts = number * scale;
    return true;
}

bool rw_parse_percent(const char *text, double *fraction, GError **error)
{
    const char *rest = text;
    double number;
    g_autofree char *unit = read_quantity(&rest, &number);
    if (g_strcmp0(unit, "") != 0 || !g_str_equal(rest, "%") || number > 100)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a percentage from 0%% to 100%%", text);
    *fraction = number / 100;
    return true;
}

RwText rw_text(const char *format, ...)
{
    RwText out;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(out.text, sizeof out.text, format, arguments);
    va_end(arguments);
    return out;
}

RwText rw_duration_text(double seconds)
{
    RwText out;
    long whole = lround(CLAMP(seconds, 0, 1e12));
    long minutes = (whole + MINUTE / 2) / MINUTE;
    if (seconds < 9.95)
        g_snprintf(out.text, sizeof out.text, "%.1fs", MAX(seconds, 0));
    else if (whole < MINUTE)
        g_snprintf(out.text, sizeof out.text, "%lds", whole);
    else if (whole < HOUR)
        g_snprintf(out.text, sizeof out.text, "%ldm%02lds", whole / MINUTE, whole % MINUTE);
    else if (whole < 2L * DAY)
        g_snprintf(out.text, sizeof out.text, "%ldh%02ldm", minutes / 60, minutes % 60);
    else
        g_snprintf(out.text, sizeof out.text, "%ldd%02ldh", whole / DAY, whole % DAY / HOUR);
    return out;
}

RwText rw_bytes_text(uint64_t bytes)
{
    RwText out;
    g_autofree char *text = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    /* GLib puts a no-break space before the unit, which a search for "2.0 GiB" would miss. */
    g_auto(GStrv) words = g_strsplit(text, "\u00a0", -1);
    g_autofree char *plain = g_strjoinv(" ", words);
    g_strlcpy(out.text, plain, sizeof out.text);
    return out;
}

static RwText prefixed(double amount, const char *unit)
{
    if (amount < 999.5)
        return rw_text("%.*f %s", amount < 9.95, amount, unit);
    return amount < 999.5e3 ? rw_text("%.3g k%s", amount / 1e3, unit)
                            : rw_text("%.4g M%s", amount / 1e6, unit);
}

RwText rw_watts_text(double watts)
{
    return prefixed(watts, "W");
}

RwText rw_joules_text(double joules)
{
    return joules < 3600 ? prefixed(joules, "J") : prefixed(joules / 3600, "Wh");
}
