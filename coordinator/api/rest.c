/* The admin service as JSON over HTTP, with libmicrohttpd run from the main loop. */
#include <arpa/inet.h>
#include <glib-unix.h>
#include <microhttpd.h>

#include "common/error.h"
#include "common/home.h"
#include "coordinator/api/route.h"
#include "coordinator/api/site.h"
#include "coordinator/api/transports.h"

enum {
    MAX_BODY_BYTES = 8 << 20,
    IDLE_SECONDS = 120,
};

struct RwRestApi {
    RwAdmin *admin;
    const RwAccess *access;
    struct MHD_Daemon *daemon;
    guint watch, timer;
    GHashTable *suspended; /* a set of Exchange */
    RwAccess *page;        /* the dashboard's token; only on loopback */
};

typedef struct {
    RwCall call;
    RwRestApi *api;
    struct MHD_Connection *connection;
    json_t *parameters;
    GByteArray *body;
    char *response;
    unsigned status;
    const RwAsset *asset; /* in place of a call */
} Exchange;

static gboolean on_timer(gpointer data);

static void run_after(RwRestApi *api, guint milliseconds)
{
    g_clear_handle_id(&api->timer, g_source_remove);
    api->timer = g_timeout_add(milliseconds, on_timer, api);
}

static void run(RwRestApi *api)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;
    MHD_run(api->daemon);
    if (MHD_get_timeout(api->daemon, &milliseconds) == MHD_YES)
        run_after(api, (guint)milliseconds);
}

static gboolean on_timer(gpointer data)
{
    RwRestApi *api = data;
    api->timer = 0;
    run(api);
    return G_SOURCE_REMOVE;
}

static gboolean on_ready(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer api)
{
    run(api);
    return G_SOURCE_CONTINUE;
}

static const char *header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/* Indented for people with curl, but not for a program that asks for JSON by name. */
static char *format(const Exchange *exchange, const json_t *json)
{
    if (g_strcmp0(header(exchange, "Accept"), "application/json") == 0)
        return json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    return rw_json_format(json);
}

static void answer(RwCall *call, const void *reply, const GError *error)
{
    Exchange *exchange = (Exchange *)call;
    g_autofree char *text = error != NULL ? g_utf8_make_valid(error->message, -1) : NULL;
    g_autoptr(json_t) json = reply != NULL
                                 ? rw_json_from_message(reply)
                                 : json_pack("{siss}", "code", rw_error_code(error), "error", text);
    g_autofree char *formatted = format(exchange, json);
    exchange->response = g_strconcat(formatted, "\n", NULL);
    exchange->status = reply != NULL ? MHD_HTTP_OK : rw_route_http_status(error);
    if (g_hash_table_remove(exchange->api->suspended, exchange)) {
        MHD_resume_connection(exchange->connection);
        run_after(exchange->api, 0);
    }
}

static enum MHD_Result respond(Exchange *exchange)
{
    const char *text = exchange->response;
    RwAsset body = text != NULL ? (RwAsset){NULL, "application/json", text, text + strlen(text)}
                                : *exchange->asset;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        (size_t)(body.end - body.start), (void *)body.start, MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(response, "Content-Type", body.type);
    for (size_t i = 0; rw_site_headers[i][0] != NULL; i++)
        MHD_add_response_header(response, rw_site_headers[i][0], rw_site_headers[i][1]);
    if (exchange->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    enum MHD_Result result = MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result add_parameter(void *parameters, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *name, const char *value)
{
    g_autofree char *key = g_utf8_make_valid(name, -1);
    g_autofree char *text = g_utf8_make_valid(value ?: "true", -1);
    json_object_set_new(parameters, key, json_string(text));
    return MHD_YES;
}

static bool check_length(size_t length, GError **error)
{
    return length <= MAX_BODY_BYTES ||
           rw_fail(error, RW_ERROR_INVALID, "the body is over %d MiB", MAX_BODY_BYTES >> 20);
}

static bool take_call(Exchange *exchange, const char *verb, const char *path, GError **error)
{
    const RwRestApi *api = exchange->api;
    RwCall *call = &exchange->call;
    const char *credential = header(exchange, "Authorization");
    const char *page_user = rw_access_identify(api->page, credential, NULL);
    call->user = page_user ?: rw_access_identify(api->access, credential, error);
    if (call->user == NULL ||
        !check_length(g_ascii_strtoull(header(exchange, "Content-Length") ?: "0", NULL, 10), error))
        return false;
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                              exchange->parameters);
    call->method = rw_route_find(verb, path, exchange->parameters, error);
    return call->method != NULL && (page_user == NULL || rw_site_may_call(call->method, error));
}

/* Runs before any of the body is read. */
static bool take_headers(Exchange *exchange, const char *verb, const char *path, GError **error)
{
    if (!rw_site_check(header(exchange, "Host"), header(exchange, "Origin"),
                       exchange->api->page != NULL, error))
        return false;
    if (g_str_equal(verb, "GET") || g_str_equal(verb, "HEAD"))
        exchange->asset = rw_site_find(path);
    exchange->status = MHD_HTTP_OK;
    return exchange->asset != NULL || take_call(exchange, verb, path, error);
}

static bool begin(Exchange *exchange, GError **error)
{
    RwCall *call = &exchange->call;
    if (!check_length(exchange->body->len, error))
        return false;
    call->request = rw_route_request(call->method, exchange->body, exchange->parameters, error);
    if (call->request == NULL)
        return false;
    rw_admin_begin(exchange->api->admin, call);
    if (exchange->response == NULL) {
        g_hash_table_add(exchange->api->suspended, exchange);
        MHD_suspend_connection(exchange->connection);
    }
    return true;
}

/* Called for the headers, for each piece of the body, at its end, and again after a resume. */
static enum MHD_Result on_request(void *api, struct MHD_Connection *connection, const char *path,
                                  const char *verb, const char *version G_GNUC_UNUSED,
                                  const char *piece, size_t *piece_size, void **state)
{
    Exchange *exchange = *state;
    g_autoptr(GError) error = NULL;
    if (exchange == NULL) {
        *state = exchange = g_new(Exchange, 1);
        *exchange =
            (Exchange){{.answer = answer}, api, connection, json_object(), g_byte_array_new()};
        take_headers(exchange, verb, path, &error);
    } else if (*piece_size > 0) {
        if (check_length(exchange->body->len, NULL))
            g_byte_array_append(exchange->body, (const guint8 *)piece, (guint)*piece_size);
        *piece_size = 0;
    } else if (exchange->asset != NULL) {
        return respond(exchange);
    } else if (exchange->response == NULL) {
        begin(exchange, &error);
    }
    if (error != NULL)
        answer(&exchange->call, NULL, error);
    return exchange->response != NULL ? respond(exchange) : MHD_YES;
}

static void on_completed(void *api G_GNUC_UNUSED, struct MHD_Connection *connection G_GNUC_UNUSED,
                         void **state, enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    g_autofree Exchange *exchange = g_steal_pointer(state);
    if (exchange == NULL)
        return;
    rw_call_clear(&exchange->call);
    json_decref(exchange->parameters);
    g_byte_array_unref(exchange->body);
    g_free(exchange->response);
}

RwRestApi *rw_rest_api_new(RwAdmin *admin, const RwAccess *access, int port, GError **error)
{
    g_autofree RwRestApi *api = g_new(RwRestApi, 1);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    g_autoptr(RwAccess) page = rw_access_new(RW_HOME_PAGE_TOKEN, error);
    if (page == NULL)
        return NULL;
    *api = (RwRestApi){admin, access};
    api->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, port, NULL, NULL,
                                   on_request, api, MHD_OPTION_SOCK_ADDR, &address,
                                   MHD_OPTION_NOTIFY_COMPLETED, on_completed, api,
                                   MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (api->daemon == NULL) {
        rw_set_errno_error(error, "cannot listen for HTTP on 127.0.0.1:%d", port);
        return NULL;
    }
    api->page = g_steal_pointer(&page);
    api->suspended = g_hash_table_new(NULL, NULL);
    api->watch = g_unix_fd_add(MHD_get_daemon_info(api->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                               G_IO_IN, on_ready, api);
    rw_set_printf(&admin->status->rest_address, "http://127.0.0.1:%d",
                  MHD_get_daemon_info(api->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return g_steal_pointer(&api);
}

void rw_rest_api_free(RwRestApi *api)
{
    g_autoptr(GList) waiting = g_hash_table_get_keys(api->suspended);
    for (GList *item = waiting; item != NULL; item = item->next) {
        rw_call_clear(item->data);
        answer(item->data, NULL, &(GError){RW_ERROR, RW_ERROR_UNAVAILABLE, "rankwise is stopping"});
    }
    MHD_run(api->daemon);
    MHD_stop_daemon(api->daemon);
    g_source_remove(api->watch);
    g_clear_handle_id(&api->timer, g_source_remove);
    g_hash_table_unref(api->suspended);
    g_clear_pointer(&api->page, rw_access_free);
    g_free(api);
}
