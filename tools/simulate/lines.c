#include "tools/simulate/lines.h"

#include <math.h>
#include <zlib.h>

#include "common/error.h"

enum {
    MAX_LINE_BYTES = 16 << 20
};
static const char BYTE_ORDER_MARK[] = "\ufeff";

struct RwLines {
    gzFile file;
    GString *line;
    unsigned number;
};

RwLines *rw_lines_open(const char *path, GError **error)
{
    gzFile file = g_str_equal(path, "-") ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (file == NULL) {
        rw_set_errno_error(error, "cannot read %s", path);
        return NULL;
    }
    return g_memdup2(&(RwLines){file, g_string_new(NULL)}, sizeof(RwLines));
}

void rw_lines_free(RwLines *lines)
{
    gzclose(lines->file);
    g_string_free(lines->line, TRUE);
    g_free(lines);
}

static bool check_end(RwLines *lines, GError **error)
{
    int code;
    gzerror(lines->file, &code);
    if (code == Z_ERRNO)
        return rw_fail_errno(error, "cannot read");
    return code == Z_OK ||
           rw_fail(error, RW_ERROR_INVALID, "the gzip data is damaged or cut short");
}

/* Fails with no error at the end of the file. */
static bool read_line(RwLines *lines, GError **error)
{
    int byte;
    lines->number++;
    g_string_truncate(lines->line, 0);
    while ((byte = gzgetc(lines->file)) > 0 && byte != '\n' && byte != '\r') {
        if (lines->line->len == MAX_LINE_BYTES)
            return rw_fail(error, RW_ERROR_INVALID, "longer than %d MiB", MAX_LINE_BYTES >> 20);
        g_string_append_c(lines->line, (char)byte);
    }
    if (byte == 0)
        return rw_fail(error, RW_ERROR_INVALID,
                       "a NUL byte: expected UTF-8 text, plain or gzip (is it UTF-16?)");
    if (byte == '\r' && (byte = gzgetc(lines->file)) != '\n' && byte >= 0)
        gzungetc(byte, lines->file);
    return byte >= 0 || (check_end(lines, error) && lines->line->len > 0);
}

char *rw_lines_next(RwLines *lines, GError **error)
{
    while (read_line(lines, error)) {
        char *line = lines->line->str;
        if (g_str_has_prefix(line, BYTE_ORDER_MARK))
            line += strlen(BYTE_ORDER_MARK);
        if (line[strspn(line, " \t")] != '\0')
            return line;
    }
    return NULL;
}

unsigned rw_lines_number(const RwLines *lines)
{
    return lines->number;
}

bool rw_read_number(const char *text, double *number, GError **error)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    return (end != text && *end == '\0' && fabs(*number) <= RW_MOST_SECONDS) ||
           rw_fail(error, RW_ERROR_INVALID, "'%.40s' is not a number, or is too large", text);
}
