/* The admin service as JSON over HTTP. */
#include <arpa/inet.h>

#include "common/error.h"
#include "common/home.h"
#include "common/http/server.h"
#include "coordinator/api/openapi.h"
#include "coordinator/api/route.h"
#include "coordinator/api/service.h"
#include "coordinator/api/site.h"
#include "coordinator/api/transports.h"

enum {
    MAX_BODY_BYTES = 8 << 20,
    /* A guard checks the caller only once the body is here. */
    MAX_GUARDED_BODY_BYTES = 1 << 20,
    MOST_CONNECTIONS = 2048,
    MOST_WAITING = MOST_CONNECTIONS / 2,
};

struct RwRestApi {
    RwAdmin *admin;
    const RwAccess *access;
    RwHttp *http;
    GQueue waiting; /* of Exchange, oldest first */
    RwAccess *page; /* the dashboard's token; only on loopback */
    RwGuard *guard; /* in a cluster, in place of the service and both tokens */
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
    bool packed;
    GList *waiting; /* while its connection is suspended */
} Exchange;

static const char *header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

/* Indented for people with curl, but not for a program that asks for JSON by name. */
static bool is_indented(const Exchange *exchange)
{
    return g_strcmp0(header(exchange, "Accept"), "application/json") != 0;
}

/* Takes the JSON. */
static void set_response(Exchange *exchange, unsigned status, json_t *json)
{
    g_autofree char *formatted = is_indented(exchange)
                                     ? rw_json_format(json)
                                     : json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    exchange->response = g_strconcat(formatted, "\n", NULL);
    exchange->status = status;
    json_decref(json);
}

static void answer(RwCall *call, const void *reply, const GError *error)
{
    Exchange *exchange = (Exchange *)call;
    g_autoptr(GBytes) packed = reply != NULL && exchange->packed ? rw_message_pack(reply) : NULL;
    exchange->status = MHD_HTTP_OK;
    if (reply == NULL)
        set_response(exchange, rw_wire_status(error), rw_wire_error(error));
    else if (packed != NULL)
        set_response(exchange, MHD_HTTP_OK, rw_wire_wrap(packed));
    else
        exchange->response = rw_json_write(reply, is_indented(exchange));
    if (exchange->waiting == NULL)
        return;
    g_queue_delete_link(&exchange->api->waiting, g_steal_pointer(&exchange->waiting));
    rw_http_resume(exchange->api->http, exchange->connection);
}

static void dismiss_oldest(RwRestApi *api, const char *why)
{
    RwCall *call = g_queue_peek_head(&api->waiting);
    rw_call_clear(call);
    answer(call, NULL, &(GError){RW_ERROR, RW_ERROR_UNAVAILABLE, (char *)why});
}

static void await_answer(Exchange *exchange)
{
    RwRestApi *api = exchange->api;
    if (api->waiting.length == MOST_WAITING)
        dismiss_oldest(api, "too many calls are waiting; ask again");
    g_queue_push_tail(&api->waiting, exchange);
    exchange->waiting = api->waiting.tail;
    rw_http_suspend(api->http, exchange->connection);
}

static enum MHD_Result respond(Exchange *exchange)
{
    const char *text = exchange->response;
    RwAsset body = text != NULL ? (RwAsset){NULL, "application/json", text, text + strlen(text)}
                                : *exchange->asset;
    rw_http_note(exchange->api->http, exchange->connection, (size_t)(body.end - body.start));
    enum MHD_Result result = rw_site_respond(exchange->connection, exchange->status, &body);
    g_clear_pointer(&exchange->response, g_free);
    return result;
}

static enum MHD_Result add_parameter(void *parameters, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                     const char *name, const char *value)
{
    g_autofree char *key = g_utf8_make_valid(name, -1);
    g_autofree char *text = g_utf8_make_valid(value ?: "true", -1);
    if (json_object_get(parameters, key) == NULL)
        json_object_set_new(parameters, key, json_array());
    json_array_append_new(json_object_get(parameters, key), json_string(text));
    return MHD_YES;
}

static bool check_length(const RwRestApi *api, size_t length, GError **error)
{
    size_t most = api->guard != NULL ? MAX_GUARDED_BODY_BYTES : MAX_BODY_BYTES;
    return length <= most ||
           rw_fail(error, RW_ERROR_INVALID, "the body is over %zu MiB", most >> 20);
}

static bool find_method(Exchange *exchange, const char *verb, const char *path, GError **error)
{
    size_t length = g_ascii_strtoull(header(exchange, "Content-Length") ?: "0", NULL, 10);
    if (!check_length(exchange->api, length, error))
        return false;
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                              exchange->parameters);
    exchange->packed = g_str_equal(verb, "POST") && g_str_has_prefix(path, RW_PACKED_ROUTE);
    exchange->call.method = exchange->packed
                                ? rw_admin_find_method(path + strlen(RW_PACKED_ROUTE), error)
                                : rw_route_find(verb, path, exchange->parameters, error);
    return exchange->call.method != NULL;
}

static bool take_call(Exchange *exchange, const char *verb, const char *path, GError **error)
{
    const RwRestApi *api = exchange->api;
    RwCall *call = &exchange->call;
    if (api->guard != NULL)
        return find_method(exchange, verb, path, error);
    const char *credential = header(exchange, "Authorization");
    const char *page_user = rw_service_identify(api->admin->service, credential, true)
                                ?: rw_access_identify(api->page, credential, NULL);
    call->user = page_user ?: rw_service_identify(api->admin->service, credential, false) ?: rw_access_identify(api->access, credential, error);
    return call->user != NULL && find_method(exchange, verb, path, error) &&
           (page_user == NULL || rw_site_may_call(call->method, error));
}

/* Runs before any of the body is read. */
static bool take_headers(Exchange *exchange, const char *verb, const char *path, GError **error)
{
    if (!rw_site_check(header(exchange, "Host"), header(exchange, "Origin"),
                       exchange->api->page != NULL, error))
        return false;
    if (g_str_equal(verb, "GET") && g_str_equal(path, RW_OPENAPI_ROUTE)) {
        set_response(exchange, MHD_HTTP_OK, rw_openapi_describe());
        return true;
    }
    if (g_str_equal(verb, "GET") || g_str_equal(verb, "HEAD"))
        exchange->asset = rw_site_find(path);
    exchange->status = MHD_HTTP_OK;
    return exchange->asset != NULL || take_call(exchange, verb, path, error);
}

static bool begin(Exchange *exchange, GError **error)
{
    RwCall *call = &exchange->call;
    if (!check_length(exchange->api, exchange->body->len, error))
        return false;
    call->request = exchange->packed ? rw_route_packed_request(call->method, exchange->body, error)
                                     : rw_route_request(call->method, exchange->body,
                                                        exchange->parameters, error);
    g_clear_pointer(&exchange->body, g_byte_array_unref);
    if (call->request == NULL)
        return false;
    RwGuard *guard = exchange->api->guard;
    if (guard != NULL)
        guard->begin(guard, call, header(exchange, RW_PROXIED_AUTHORIZATION) ?: header(exchange, "Authorization") ?: "");
    else
        rw_admin_begin(exchange->api->admin, call);
    if (exchange->response == NULL)
        await_answer(exchange);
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
        if (check_length(exchange->api, exchange->body->len, NULL))
            g_byte_array_append(exchange->body, (const guint8 *)piece, (guint)*piece_size);
        rw_http_note(exchange->api->http, connection, exchange->body->len);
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

static void on_completed(void *api G_GNUC_UNUSED, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why G_GNUC_UNUSED)
{
    g_autofree Exchange *exchange = g_steal_pointer(state);
    if (exchange == NULL)
        return;
    rw_call_clear(&exchange->call);
    json_decref(exchange->parameters);
    rw_http_note(exchange->api->http, connection, 0);
    g_clear_pointer(&exchange->body, g_byte_array_unref);
    g_free(exchange->response);
}

static bool start(RwRestApi *api, unsigned flags, int port, struct MHD_OptionItem *own)
{
    const struct MHD_OptionItem options[] = {{MHD_OPTION_ARRAY, 0, own},
                                             {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed},
                                             {MHD_OPTION_END}};
    api->http = rw_http_new(flags, port, MOST_CONNECTIONS, on_request, api, options);
    return api->http != NULL;
}

RwRestApi *rw_rest_api_new_guarded(RwGuard *guard, int listener, const char *certificate,
                                   const char *key, GError **error)
{
    struct MHD_OptionItem options[] = {{MHD_OPTION_LISTEN_SOCKET, listener},
                                       {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)certificate},
                                       {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key},
                                       {MHD_OPTION_END}};
    g_autofree RwRestApi *api = g_new(RwRestApi, 1);
    *api = (RwRestApi){.guard = guard};
    if (start(api, MHD_USE_TLS, 0, options))
        return g_steal_pointer(&api);
    g_set_error(error, RW_ERROR, RW_ERROR_FAILED, "cannot serve HTTPS");
    return NULL;
}

RwRestApi *rw_rest_api_new(RwAdmin *admin, const RwAccess *access, int port, GError **error)
{
    g_autofree RwRestApi *api = g_new(RwRestApi, 1);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    g_autoptr(RwAccess) page = rw_access_new(RW_HOME_PAGE_TOKEN, error);
    if (page == NULL)
        return NULL;
    *api = (RwRestApi){admin, access};
    if (!start(api, 0, port,
               (struct MHD_OptionItem[]){{MHD_OPTION_SOCK_ADDR, 0, &address}, {MHD_OPTION_END}})) {
        rw_set_errno_error(error, "cannot listen for HTTP on 127.0.0.1:%d", port);
        return NULL;
    }
    api->page = g_steal_pointer(&page);
    rw_set_printf(&admin->status->rest_address, "http://127.0.0.1:%d", rw_http_port(api->http));
    return g_steal_pointer(&api);
}

void rw_rest_api_free(RwRestApi *api)
{
    while (api->waiting.length > 0)
        dismiss_oldest(api, "rankwise is stopping");
    rw_http_free(api->http);
    g_clear_pointer(&api->page, rw_access_free);
    g_free(api);
}
