/* The admin service over gRPC. */
#include "common/error.h"
#include "coordinator/api/service.h"
#include "coordinator/api/standard.h"
#include "coordinator/api/transports.h"

#define SERVICE_PREFIX "/rankwise.v1.Admin/"

struct RwGrpcApi {
    RwAdmin *admin;
    const RwAccess *access;
    RwGuard *guard; /* in a cluster, in place of both */
    RwRpcServer *server;
};

typedef struct {
    RwCall call;
    RwGrpcApi *api;
    RwStream *stream;
    bool begun;
} Exchange;

static void answer(RwCall *call, const void *reply, const GError *error)
{
    RwStream *stream = ((Exchange *)call)->stream;
    if (reply != NULL)
        rw_stream_send(stream, reply);
    rw_stream_finish(stream, error);
}

static void on_request(RwStream *stream, const void *request, void *data)
{
    Exchange *exchange = data;
    if (exchange->begun)
        return;
    exchange->begun = true;
    exchange->call.request = rw_message_copy(request);
    RwGuard *guard = exchange->api->guard;
    g_autofree char *credential = guard != NULL ? rw_stream_header(stream, "authorization") : NULL;
    if (guard != NULL)
        guard->begin(guard, &exchange->call, credential ?: "");
    else
        rw_admin_begin(exchange->api->admin, &exchange->call);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED, void *data)
{
    g_autofree Exchange *exchange = data;
    rw_call_clear(&exchange->call);
}

static void on_drained(RwStream *stream, void *exchange)
{
    if (!((Exchange *)exchange)->begun)
        rw_stream_finish(stream, &(GError){RW_ERROR, RW_ERROR_INVALID, "the call has no request"});
}

/* A guard finds out who calls only once the request is here. */
static const char *identify(const RwGrpcApi *api, const char *header, GError **error)
{
    if (api->guard != NULL)
        return "";
    return rw_service_identify(api->admin->service, header, false)
               ?: rw_access_identify(api->access, header, error);
}

static void on_call(RwStream *stream, const char *path, void *data)
{
    static const RwStreamHandler handler = {on_request, on_closed, on_drained};
    RwGrpcApi *api = data;
    if (rw_serve_health(stream, path))
        return;
    g_autoptr(GError) error = NULL;
    g_autofree char *header = rw_stream_header(stream, "authorization");
    const char *user = identify(api, header, &error);
    if (user != NULL && rw_serve_reflection(stream, path))
        return;
    const char *name =
        g_str_has_prefix(path, SERVICE_PREFIX) ? path + strlen(SERVICE_PREFIX) : path;
    const RwMethod *method = user != NULL ? rw_admin_find_method(name, &error) : NULL;
    if (method == NULL) {
        rw_stream_finish(stream, error);
        return;
    }
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){{method, user, .answer = answer}, api, stream};
    rw_stream_accept(stream, rw_method_request_type(method), &handler, exchange);
}

RwGrpcApi *rw_grpc_api_new(RwAdmin *admin, const RwAccess *access, int port, GError **error)
{
    g_autofree RwGrpcApi *api = g_new(RwGrpcApi, 1);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", port);
    *api = (RwGrpcApi){admin, access, .server = rw_rpc_server_new(address, on_call, api, error)};
    if (api->server == NULL)
        return NULL;
    rw_set_printf(&admin->status->grpc_address, "127.0.0.1:%d", rw_rpc_server_port(api->server));
    return g_steal_pointer(&api);
}

RwGrpcApi *rw_grpc_api_new_guarded(RwGuard *guard, const char *address, const RwRpcTls *tls,
                                   GError **error)
{
    g_autofree RwGrpcApi *api = g_new(RwGrpcApi, 1);
    *api = (RwGrpcApi){.guard = guard,
                       .server = rw_rpc_server_new_tls(address, tls, on_call, api, error)};
    return api->server != NULL ? g_steal_pointer(&api) : NULL;
}

void rw_grpc_api_renew(RwGrpcApi *api, const RwRpcTls *tls)
{
    rw_rpc_server_renew(api->server, tls);
}

void rw_grpc_api_free(RwGrpcApi *api)
{
    rw_rpc_server_free(api->server);
    g_free(api);
}
