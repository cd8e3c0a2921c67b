/* The admin service on a Unix socket: one call at a time on each connection. */
#include <glib-unix.h>

#include "common/error.h"
#include "common/link.h"
#include "coordinator/api/transports.h"

struct RwLocalApi {
    RwAdmin *admin;
    int listener;
    guint watch;
    GHashTable *clients;
};

typedef struct {
    RwCall call;
    RwLocalApi *api;
    RwLink *link;
} Client;

static void client_free(gpointer data)
{
    Client *client = data;
    rw_call_clear(&client->call);
    rw_link_free(client->link);
    g_free(client);
}

static void answer(RwCall *call, const void *reply, const GError *error)
{
    Rw__LocalReply frame = RW__LOCAL_REPLY__INIT;
    g_autoptr(GBytes) packed = reply != NULL ? rw_message_pack(reply) : NULL;
    if (packed != NULL) {
        frame.reply.data = (uint8_t *)g_bytes_get_data(packed, &frame.reply.len);
    } else {
        frame.code = rw_error_code(error);
        frame.message = error->message;
    }
    rw_link_send(((Client *)call)->link, &frame);
}

static void on_call(const void *message, void *data)
{
    const Rw__LocalCall *frame = message;
    Client *client = data;
    RwCall *call = &client->call;
    g_autoptr(GError) error = NULL;

    rw_call_clear(call);
    call->method = rw_admin_find_method(frame->method, &error);
    if (call->method != NULL)
        call->request = rw_message_unpack(rw_method_request_type(call->method), frame->request.data,
                                          frame->request.len, &error);
    if (call->request != NULL)
        rw_admin_begin(client->api->admin, call);
    else
        answer(call, NULL, error);
}

static void on_closed(void *data)
{
    g_hash_table_remove(((Client *)data)->api->clients, data);
}

static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    static const RwLinkHandler handler = {on_call, on_closed};
    RwLocalApi *api = data;
    for (int socket; (socket = rw_socket_accept(listener)) >= 0;) {
        Client *client = g_new(Client, 1);
        *client = (Client){{.user = g_get_user_name(), .answer = answer},
                           api,
                           rw_link_new(socket, &rw__local_call__descriptor, &handler, client)};
        g_hash_table_add(api->clients, client);
    }
    return G_SOURCE_CONTINUE;
}

RwLocalApi *rw_local_api_new(RwAdmin *admin, const char *socket_path, GError **error)
{
    int listener = rw_socket_listen(socket_path, error);
    if (listener < 0)
        return NULL;
    RwLocalApi *api = g_new(RwLocalApi, 1);
    *api = (RwLocalApi){admin, listener, g_unix_fd_add(listener, G_IO_IN, on_connection, api),
                        g_hash_table_new_full(NULL, NULL, client_free, NULL)};
    return api;
}

void rw_local_api_free(RwLocalApi *api)
{
    g_source_remove(api->watch);
    close(api->listener);
    g_hash_table_unref(api->clients);
    g_free(api);
}
