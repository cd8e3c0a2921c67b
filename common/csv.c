#include "common/csv.h"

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

const char *rw_csv_cut_cell(const char *at, char separator, const char **start, size_t *length)
{
    *start = at += strspn(at, " ");
    for (bool quoted = false; !rw_csv_ends_line(*at) && (quoted || *at != separator); at++)
        quoted ^= *at == '"';
    const char *end = at;
    while (*start < end && (**start == '"' || **start == ' '))
        ++*start;
    while (end > *start && (end[-1] == '"' || end[-1] == ' '))
        end--;
    *length = (size_t)(end - *start);
    return at;
}

const char *rw_csv_next_line(const char *at)
{
    at += strcspn(at, "\r\n");
    at += *at == '\r';
    return at + (*at == '\n');
}
