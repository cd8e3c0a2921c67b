#include "common/kube/reply.h"

enum {
    MOST_DEPTH = 100,
    MOST_DIGITS = 18, /* that always fit an integer */
};

/* Each returns where its token ends. */
static const char *copy_string(const char *at, GString *out)
{
    g_string_append_c(out, *at++);
    while (*at != '\0' && *at != '"') {
        bool nul = strncmp(at, "\\u0000", 6) == 0;
        gssize length = nul ? 6 : 1 + (*at == '\\' && at[1] != '\0');
        g_string_append_len(out, nul ? "\\ufffd" : at, length);
        at += length;
    }
    return at + (*at == '"' && g_string_append_c(out, '"'));
}

static const char *copy_number(const char *at, GString *out)
{
    size_t length = strspn(at, "0123456789.eE+-");
    g_string_append_len(out, at, (gssize)length);
    if (length > MOST_DIGITS && strspn(at, "0123456789") == length)
        g_string_append(out, ".0");
    return at + length;
}

static const char *copy_token(const char *at, GString *out)
{
    if (*at == '"')
        return copy_string(at, out);
    if (g_ascii_isdigit(*at))
        return copy_number(at, out);
    g_string_append_c(out, *at);
    return at + 1;
}

static GString *tame(const char *at)
{
    GString *out = g_string_new(NULL);
    size_t too_deep_from = 0;
    for (long depth = 0; *at != '\0';) {
        char first = *at;
        if ((first == '[' || first == '{') && ++depth == MOST_DEPTH)
            too_deep_from = out->len;
        at = copy_token(at, out);
        if ((first == ']' || first == '}') && depth-- == MOST_DEPTH)
            g_string_append(g_string_truncate(out, too_deep_from), "null");
    }
    return out;
}

json_t *rw_kube_parse_reply(const char *text, size_t size)
{
    json_t *reply = json_loadb(text, size, 0, NULL);
    if (reply != NULL || size == 0)
        return reply;
    g_autofree char *whole = g_strndup(text, size);
    g_autoptr(GString) tamed = tame(whole);
    return json_loadb(tamed->str, tamed->len, 0, NULL);
}
