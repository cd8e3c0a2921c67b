#include "common/error.h"
#include "common/rpc/internal.h"

enum {
    FAREWELL_MS = 50,
    /* Long enough for thousands of agents that all connect at once. */
    HANDSHAKE_MS = 30000,
    IDLE_MS = 120000,
    MOST_CALLS = 1024, /* on one connection */
    /* At first. A connection whose reads grow past 12 KiB is given a buffer of 64. */
    READ_BYTES = 2 << 10,
    MOST_BUFFERED_BYTES = 1 << 30,
    /* Over a network, some calls come from whoever can reach the port. */
    MOST_SECURE_MESSAGE_BYTES = 8 << 20,
};

struct RwRpcServer {
    grpc_server *server;
    int port;
    RwRpcCalled called;
    void *data;
    GAsyncQueue *renewals; /* of grpc_ssl_server_certificate_config, for gRPC's threads */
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

void rw_rpc_server_renew(RwRpcServer *server, const RwRpcTls *tls)
{
    grpc_ssl_pem_key_cert_pair own = {tls->key, tls->certificate};
    grpc_ssl_server_certificate_config_destroy(g_async_queue_try_pop(server->renewals));
    g_async_queue_push(server->renewals,
                       grpc_ssl_server_certificate_config_create(tls->authority, &own, 1));
}

/* gRPC asks before each handshake. */
static grpc_ssl_certificate_config_reload_status
take_renewal(void *renewals, grpc_ssl_server_certificate_config **config)
{
    *config = g_async_queue_try_pop(renewals);
    return *config != NULL ? GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW
                           : GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
}

static grpc_server_credentials *make_credentials(RwRpcServer *server, const RwRpcTls *tls)
{
    if (tls == NULL)
        return grpc_insecure_server_credentials_create();
    rw_rpc_server_renew(server, tls);
    return grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(
            GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY, take_renewal, server->renewals));
}

static grpc_server *create(bool secure)
{
    grpc_resource_quota *quota = grpc_resource_quota_create(NULL);
    grpc_resource_quota_resize(quota, MOST_BUFFERED_BYTES);
    const grpc_arg limits[] = {
        SETTING(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, HANDSHAKE_MS),
        SETTING(GRPC_ARG_MAX_CONNECTION_IDLE_MS, IDLE_MS),
        SETTING(GRPC_ARG_MAX_CONCURRENT_STREAMS, MOST_CALLS),
        SETTING(GRPC_ARG_TCP_READ_CHUNK_SIZE, READ_BYTES),
        SETTING(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH,
                secure ? MOST_SECURE_MESSAGE_BYTES : RW_MAX_MESSAGE_BYTES),
        {GRPC_ARG_POINTER, GRPC_ARG_RESOURCE_QUOTA,
         .value.pointer = {quota, grpc_resource_quota_arg_vtable()}},
    };
    g_autoptr(GArray) all = rw_rpc_settings(limits, G_N_ELEMENTS(limits));
    grpc_server *server = grpc_server_create(RW_RPC_ARGUMENTS(all), NULL);
    grpc_resource_quota_unref(quota);
    return server;
}

static void destroy(RwRpcServer *server)
{
    grpc_server_destroy(server->server);
    g_async_queue_unref(server->renewals);
    g_free(server);
}

RwRpcServer *rw_rpc_server_new_tls(const char *address, const RwRpcTls *tls, RwRpcCalled called,
                                   void *data, GError **error)
{
    RwRpcServer *server = g_new(RwRpcServer, 1);
    *server = (RwRpcServer){create(tls != NULL), .called = called, .data = data,
                            .renewals = g_async_queue_new_full(
                                (GDestroyNotify)grpc_ssl_server_certificate_config_destroy)};
    grpc_server_register_completion_queue(server->server, rw_rpc_queue(), NULL);
    grpc_server_credentials *credentials = make_credentials(server, tls);
    server->port = grpc_server_add_http2_port(server->server, address, credentials);
    grpc_server_credentials_release(credentials);
    if (server->port == 0) {
        destroy(server);
        g_set_error(error, RW_ERROR, RW_ERROR_FAILED, "cannot listen for gRPC on %s", address);
        return NULL;
    }
    grpc_server_start(server->server);
    await_call(server);
    return server;
}

RwRpcServer *rw_rpc_server_new(const char *address, RwRpcCalled called, void *data, GError **error)
{
    return rw_rpc_server_new_tls(address, NULL, called, data, error);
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
    destroy(server);
}
