#include "tools/cli/job_file.h"

#include "common/error.h"
#include "common/file.h"

/* Copies the line up to its comment. Any other '#' is escaped, since GLib's idea of a comment is
 * not a shell's. No shell reads the line, so a redirection or a variable is refused. */
static bool copy_words(const char *line, GString *words, GError **error)
{
    char quote = '\0';
    bool starts_word = true;
    for (const char *at = line; *at != '\0' && !(starts_word && *at == '#'); at++) {
        const char *special = quote == '\'' ? "" : quote == '"' ? "$`" : "$`|&;<>*";
        if (strchr(special, *at) != NULL || (starts_word && *at == '~'))
            return rw_fail(error, RW_ERROR_INVALID,
                           "'%c' needs a shell, and none reads this file: write sh -c '...', or "
                           "put single quotes around it",
                           *at);
        starts_word = quote == '\0' && (*at == ' ' || *at == '\t');
        if (*at == '\\' && quote != '\'' && at[1] != '\0')
            g_string_append_c(words, *at++);
        else if (quote == '\0' ? *at == '"' || *at == '\'' : *at == quote)
            quote = (char)(quote == '\0' ? *at : '\0');
        else if (quote == '\0' && *at == '#')
            g_string_append_c(words, '\\');
        g_string_append_c(words, *at);
    }
    return true;
}

static bool read_line(const char *line, const char *label, RwJobLineFunc take, void *data,
                      GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(GStrv) words = NULL;
    if (!copy_words(line, text, error))
        return false;
    if (!g_shell_parse_argv(text->str, NULL, &words, NULL))
        return rw_fail(error, RW_ERROR_INVALID, "a quote is left open");
    /* A script of submissions is a job file as it stands. */
    bool whole = g_str_equal(words[0], "rankwise") && g_strcmp0(words[1], "submit") == 0;
    return take(words + (whole ? 2 : 0), label, data, error);
}

/* Cuts the next line off *rest, with those that a backslash joins to it. */
static char *next_line(char **rest, unsigned *number)
{
    GString *line = g_string_new(NULL);
    while (*rest != NULL) {
        char *part = *rest;
        *rest = strpbrk(part, "\r\n");
        g_string_append_len(line, part, *rest != NULL ? *rest - part : -1);
        if (*rest != NULL)
            *rest += g_str_has_prefix(*rest, "\r\n") ? 2 : 1;
        ++*number;
        if (!g_str_has_suffix(line->str, "\\") || line->str[strspn(line->str, " \t")] == '#')
            break;
        g_string_truncate(line, line->len - 1);
    }
    return g_strstrip(g_string_free(line, FALSE));
}

bool rw_job_file_read(const char *path, RwJobLineFunc take, void *data, GError **error)
{
    g_autofree char *text = rw_file_read_text(g_str_equal(path, "-") ? "/dev/stdin" : path, error);
    if (text == NULL)
        return false;

    char *rest = text;
    unsigned number = 0, jobs = 0;
    while (rest != NULL) {
        g_autofree char *label = g_strdup_printf("%s: line %u", path, number + 1);
        g_autofree char *line = next_line(&rest, &number);
        if (*line == '\0' || *line == '#')
            continue;
        if (!read_line(line, label, take, data, error))
            return rw_fail_within(error, "%s: ", label);
        jobs++;
    }
    return jobs > 0 || rw_fail(error, RW_ERROR_INVALID, "%s lists no job", path);
}
