/* Each connection has a thread, which waits while the main context makes its call. */
#include "tools/kubectl/page.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>

#include "common/daemon.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "common/http/access.h"
#include "coordinator/api/site.h"
#include "coordinator/api/wire.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"
#include "tools/kubectl/remote.h"

enum {
    MAX_BODY_BYTES = 1 << 20
};

typedef struct {
    RwKube *kube;
    RwAccess *access;
} Page;

typedef struct {
    RwKube *kube;
    RwKubeVerb verb;
    GString *path, *body;
    GAsyncQueue *answered;
    unsigned status;
} Exchange;

static void on_reply(json_t *reply, const GError *error, void *data)
{
    Exchange *exchange = data;
    g_autoptr(json_t) json = error != NULL ? rw_wire_error(error) : json_incref(reply);
    exchange->status = error != NULL ? rw_wire_status(error) : MHD_HTTP_OK;
    g_async_queue_push(exchange->answered,
                       json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15)));
}

static void call(gpointer data)
{
    Exchange *exchange = data;
    g_autoptr(json_t) body = json_loads(exchange->body->str, 0, NULL);
    rw_remote_call(exchange->kube, exchange->verb, exchange->path->str, body, on_reply, exchange);
}

static enum MHD_Result add_parameter(void *path, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *name, const char *value)
{
    g_string_append_c(path, strchr(((GString *)path)->str, '?') ? '&' : '?');
    g_string_append_uri_escaped(path, name, NULL, FALSE);
    g_string_append_c(path, '=');
    g_string_append_uri_escaped(path, value ?: "true", NULL, FALSE);
    return MHD_YES;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* With ".." a path would lead out of the proxy, to the rest of the API server. */
static bool check_path(const char *path, GError **error)
{
    return (g_str_has_prefix(path, "/v1/") && strstr(path, "..") == NULL) ||
           rw_fail(error, RW_ERROR_NOT_FOUND, "no such path; try /v1/jobs");
}

static enum MHD_Result pass_on(const Page *page, struct MHD_Connection *connection,
                               const char *path, Exchange *exchange)
{
    g_autoptr(GError) error = NULL;
    const RwAsset *asset = rw_site_find(path);
    bool own =
        rw_site_check(header(connection, "Host"), header(connection, "Origin"), true, &error);
    if (own && asset != NULL)
        return rw_site_respond(connection, MHD_HTTP_OK, asset);
    if (own && rw_access_identify(page->access, header(connection, "Authorization"), &error) &&
        check_path(path, &error)) {
        g_string_append_uri_escaped(exchange->path, path, "/", FALSE);
        MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, exchange->path);
        g_idle_add_once(call, exchange);
    } else {
        on_reply(NULL, error, exchange);
    }
    g_autofree char *text = g_async_queue_pop(exchange->answered);
    return rw_site_respond(connection, exchange->status,
                           &(RwAsset){NULL, "application/json", text, text + strlen(text)});
}

/* Called for the headers, for each piece of the body, and at its end. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *verb, const char *version G_GNUC_UNUSED,
                                  const char *piece, size_t *piece_size, void **state)
{
    const Page *page = data;
    Exchange *exchange = *state;
    if (exchange == NULL) {
        *state = exchange = g_new(Exchange, 1);
        *exchange = (Exchange){page->kube, g_str_equal(verb, "POST") ? RW_KUBE_CREATE : RW_KUBE_GET,
                               g_string_new(NULL), g_string_new(NULL), g_async_queue_new()};
        return MHD_YES;
    }
    if (*piece_size == 0)
        return pass_on(page, connection, path, exchange);
    g_string_append_len(exchange->body, piece, (gssize)*piece_size);
    *piece_size = 0;
    return exchange->body->len <= MAX_BODY_BYTES ? MHD_YES : MHD_NO;
}

static void on_completed(void *data G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                         void **state, enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    g_autofree Exchange *exchange = g_steal_pointer(state);
    if (exchange == NULL)
        return;
    g_string_free(exchange->path, TRUE);
    g_string_free(exchange->body, TRUE);
    g_async_queue_unref(exchange->answered);
}

/* The daemon's threads may be waiting on calls when a signal comes, so they end with the process.
 */
static bool serve_from(const char *folder, RwKube *kube, bool url_only, GError **error)
{
    static Page page;
    g_autofree char *token_path = g_build_filename(folder, RW_HOME_PAGE_TOKEN, NULL);
    page = (Page){kube, rw_access_new(token_path, error)};
    g_autofree char *token = page.access != NULL ? rw_file_read(token_path, NULL, error) : NULL;
    if (token == NULL)
        return false;
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL,
                         NULL, on_request, &page, MHD_OPTION_SOCK_ADDR, &address,
                         MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    if (daemon == NULL)
        return rw_fail_errno(error, "cannot listen on loopback");
    g_autofree char *url =
        g_strdup_printf("http://127.0.0.1:%d/#token=%s",
                        MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port, token);
    rw_dashboard_show(folder, url, url_only);
    fflush(stdout);
    rw_say("the dashboard is served until you interrupt this command");
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    rw_daemon_run(loop);
    return true;
}

bool rw_page_serve(RwKube *kube, bool url_only, GError **error)
{
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);
    g_autoptr(GBytes) status = rw_remote_call_packed(kube, "GetStatus", nothing, error);
    g_autofree char *folder = status != NULL ? g_dir_make_tmp("rankwise-XXXXXX", error) : NULL;
    if (folder == NULL)
        return false;
    bool served = serve_from(folder, kube, url_only, error);
    rw_remove_tree(folder);
    return served;
}
