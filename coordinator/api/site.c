#include "coordinator/api/site.h"

#include "common/embed.h"
#include "common/error.h"

RW_EMBED(page, RW_WEB_BUNDLE "/index.html");
RW_EMBED(script, RW_WEB_BUNDLE "/main.js");
RW_EMBED(style, RW_WEB_BUNDLE "/main.css");
RW_EMBED(icon, RW_WEB_BUNDLE "/icon.svg");

static const RwAsset ASSETS[] = {
    {"/", "text/html; charset=utf-8", page_start, page_end},
    {"/main.js", "text/javascript; charset=utf-8", script_start, script_end},
    {"/main.css", "text/css; charset=utf-8", style_start, style_end},
    {"/icon.svg", "image/svg+xml", icon_start, icon_end},
};

/* With Trusted Types required and none allowed, the browser turns no string into markup. */
static const char *const HEADERS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"},
};

enum MHD_Result rw_site_respond(struct MHD_Connection *connection, unsigned status,
                                const RwAsset *body)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        (size_t)(body->end - body->start), (void *)body->start, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", body->type);
    for (size_t i = 0; i < G_N_ELEMENTS(HEADERS); i++)
        MHD_add_response_header(response, HEADERS[i][0], HEADERS[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

const RwAsset *rw_site_find(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ASSETS); i++)
        if (g_str_equal(ASSETS[i].path, path))
            return &ASSETS[i];
    return NULL;
}

bool rw_site_may_call(const RwMethod *method, GError **error)
{
    static const char *const actions[] = {"CancelJob", "HoldJob",    "ReleaseJob", "SetPriority",
                                          "DrainNode", "ResumeNode", NULL};
    return g_str_equal(method->verb, "GET") || g_strv_contains(actions, method->name) ||
           rw_fail(error, RW_ERROR_FORBIDDEN, "the dashboard's token may not call %s",
                   method->name);
}

/* Any port will do, since `ssh -L` may change it. */
static bool names_loopback(const char *host)
{
    return g_regex_match_simple("^(localhost|127\\.0\\.0\\.1|\\[::1\\])(:[0-9]+)?$", host,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool is_own_origin(const char *origin, const char *host)
{
    const char *separator = strstr(origin, "://");
    return separator != NULL && host != NULL &&
           g_ascii_strcasecmp(separator + strlen("://"), host) == 0;
}

bool rw_site_check(const char *host, const char *origin, bool loopback, GError **error)
{
    if (loopback && host != NULL && !names_loopback(host))
        return rw_fail(error, RW_ERROR_FORBIDDEN, "Host: use 127.0.0.1 or localhost");
    if (origin != NULL && !is_own_origin(origin, host))
        return rw_fail(error, RW_ERROR_FORBIDDEN, "Origin: other sites may not call rankwise");
    return true;
}
