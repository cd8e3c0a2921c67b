#include "common/csv.h"

#include <math.h>

/* The rows at the end are numbers, whatever titles there are at the top. */
char rw_csv_find_separator(const char *text)
{
    const char *end = text + strlen(text);
    while (end > text && !g_ascii_isdigit(end[-1]))
        end--;
    end += strcspn(end, "\r\n");
    char found = ' ';
    while (end > text && !rw_csv_ends_line(*--end)) {
        if (*end == '\t' || *end == ';')
            return *end;
        if (*end == ',')
            found = ',';
    }
    return found;
}

/* Where the quoted text that starts here ends, or NULL if it does not on this line. */
static const char *find_closing_quote(const char *at)
{
    for (; !rw_csv_ends_line(*at); at++)
        if (*at == '"' && *++at != '"')
            return at - 1;
    return NULL;
}

const char *rw_csv_cut_cell(const char *at, char separator, const char **start, size_t *length)
{
    *start = at += strspn(at, " ");
    const char *closing = *at == '"' && separator != '|' ? find_closing_quote(at + 1) : NULL;
    for (at = closing ?: at; !rw_csv_ends_line(*at) && *at != separator;)
        at++;
    const char *end = at;
    while (end > *start && g_ascii_isspace(end[-1]))
        end--;
    if (end - 1 == closing) {
        *start += 1 + strspn(*start + 1, " ");
        for (end--; end > *start && end[-1] == ' ';)
            end--;
    }
    *length = (size_t)(end - *start);
    return at;
}

/* How many bytes of digits in groups of three the cell starts with. */
static int measure_groups(const char *cell, const char *group_marks)
{
    static GRegex *grouped;
    grouped = grouped
                  ?: g_regex_new("^[1-9]\\d{0,2}([,.' \\x{a0}\\x{202f}])\\d{3}(\\1\\d{3})*(?!\\d)",
                                 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int mark, end;
    if (!g_utf8_validate(cell, -1, NULL) || !g_regex_match(grouped, cell, 0, &match))
        return 0;
    g_match_info_fetch_pos(match, 1, &mark, NULL);
    g_match_info_fetch_pos(match, 0, NULL, &end);
    bool in_doubt = strchr(",.", cell[mark]) != NULL && end == mark + 4 &&
                    (cell[end] != ',' && cell[end] != '.');
    return in_doubt && strchr(group_marks, cell[mark]) == NULL ? 0 : end;
}

bool rw_csv_read_number(const char *cell, const char *group_marks, double *number)
{
    char *end;
    *number = g_ascii_strtod(cell, &end);
    if (*end == '\0' && strchr(group_marks, '.') == NULL)
        return end > cell && isfinite(*number);
    g_autofree char *plain = g_strdup(cell);
    char *to = plain;
    for (int i = 0, groups = measure_groups(cell, group_marks); cell[i] != '\0'; i++)
        if (i >= groups || g_ascii_isdigit(cell[i]))
            *to++ = (char)(cell[i] == ',' ? '.' : cell[i]);
    *to = '\0';
    *number = g_ascii_strtod(plain, &end);
    return end > plain && *end == '\0' && isfinite(*number);
}

/* The last such number counts, since a title may have a date. */
const char *rw_csv_find_group_marks(const char *text, char separator)
{
    for (size_t i = separator != ',' ? strlen(text) : 0; i-- > 1;) {
        if ((text[i] != ',' && text[i] != '.') || !g_ascii_isdigit(text[i - 1]))
            continue;
        size_t digits = strspn(text + i + 1, G_CSET_DIGITS);
        if (digits != 0 && digits != 3)
            return text[i] == ',' ? "." : ",";
    }
    return separator == ',' ? "," : "";
}

const char *rw_csv_next_line(const char *at)
{
    at += strcspn(at, "\r\n");
    at += *at == '\r';
    return at + (*at == '\n');
}

char *rw_csv_quote(const char *text)
{
    bool formula = strspn(text + strspn(text, " "), "=+-@\t\r") > 0;
    if (!formula && strpbrk(text, ",;\t\"\r\n") == NULL)
        return g_strdup(text);
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\"", "\"\"", 0);
    return g_strdup_printf("\"%s%s\"", formula ? "'" : "", escaped->str);
}
