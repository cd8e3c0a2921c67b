#include "common/error.h"
#include "common/rpc/internal.h"

enum {
    FAREWELL_MS = 50
};

struct RwRpcServer {
    grpc_server *server;
    int port;
    RwRpcCalled called;
    void *data;
    bool awaiting, stopping, stopped;
    /* The call that is awaited. */
    grpc_call *call;
    grpc_call_details details;
    grpc_metadata_array headers;
};

static void await_call(RwRpcServer *server);

static void on_call(void *data, bool ok)
{
    RwRpcServer *server = data;
    server->awaiting = false;
    if (!ok) {
        grpc_metadata_array_destroy(&server->headers);
    } else {
        RwStream *stream = rw_stream_adopt(server->call, &server->headers);
        g_autofree char *method = grpc_slice_to_c_string(server->details.method);
        if (server->stopping)
            rw_stream_cancel(stream);
        else
            server->called(stream, method, server->data);
    }
    grpc_call_details_destroy(&server->details);
    if (!server->stopping)
        await_call(server);
}

static void await_call(RwRpcServer *server)
{
    server->awaiting = true;
    grpc_call_details_init(&server->details);
    grpc_metadata_array_init(&server->headers);
    grpc_server_request_call(server->server, &server->call, &server->details, &server->headers,
                             rw_rpc_queue(), rw_rpc_queue(), rw_rpc_tag(on_call, server));
}

RwRpcServer *rw_rpc_server_new(const char *address, RwRpcCalled called, void *data, GError **error)
{
    grpc_server *core = grpc_server_create(rw_rpc_settings(), NULL);
    grpc_server_register_completion_queue(core, rw_rpc_queue(), NULL);
    grpc_server_credentials *credentials = grpc_insecure_server_credentials_create();
    int port = grpc_server_add_http2_port(core, address, credentials);
    grpc_server_credentials_release(credentials);
    if (port == 0) {
        grpc_server_destroy(core);
        g_set_error(error, RW_ERROR, RW_ERROR_FAILED, "cannot listen for gRPC on %s", address);
        return NULL;
    }
    grpc_server_start(core);

    RwRpcServer *server = g_new(RwRpcServer, 1);
    *server = (RwRpcServer){.server = core, .port = port, .called = called, .data = data};
    await_call(server);
    return server;
}

int rw_rpc_server_port(const RwRpcServer *server)
{
    return server->port;
}

static void on_stopped(void *data, bool ok G_GNUC_UNUSED)
{
    ((RwRpcServer *)data)->stopped = true;
}

static gboolean cancel_calls(gpointer server)
{
    grpc_server_cancel_all_calls(server);
    return G_SOURCE_CONTINUE;
}

void rw_rpc_server_free(RwRpcServer *server)
{
    server->stopping = true;
    grpc_server_shutdown_and_notify(server->server, rw_rpc_queue(), rw_rpc_tag(on_stopped, server));
    guint timer = g_timeout_add(FAREWELL_MS, cancel_calls, server->server);
    while (!server->stopped || server->awaiting)
        g_main_context_iteration(NULL, TRUE);
    g_source_remove(timer);
    grpc_server_destroy(server->server);
    g_free(server);
}
