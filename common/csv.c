#include "common/csv.h"

#include "common/error.h"
#include "common/file.h"

char *rw_csv_load(const char *path, GError **error)
{
    size_t size;
    g_autofree char *text = rw_file_read(path, &size, error);
    if (text == NULL)
        return NULL;
    if (strlen(text) < size) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                    "%s: line 1: not UTF-8 text; save it as CSV UTF-8", path);
        return NULL;
    }
    return g_str_has_prefix(text, "\uFEFF") ? g_strdup(g_utf8_next_char(text))
                                            : g_steal_pointer(&text);
}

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
