/* The admin service on a Unix socket: one call at a time on each connection. */
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/account.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "common/link.h"
#include "coordinator/api/transports.h"

enum {
    MOST_CONNECTIONS = 512 /* of one user of the system-wide service */
};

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
    Rw__Account *account; /* only on the system-wide service */
} Client;

static void client_free(gpointer data)
{
    Client *client = data;
    rw_call_clear(&client->call);
    rw_link_free(client->link);
    rw_message_free(client->account);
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

static guint count_connections(const RwLocalApi *api, uid_t user)
{
    guint count = 0;
    GHashTableIter each;
    Client *client;
    g_hash_table_iter_init(&each, api->clients);
    while (g_hash_table_iter_next(&each, (gpointer *)&client, NULL))
        count += client->account->uid == user;
    return count;
}

static bool identify(Client *client, int socket, GError **error)
{
    if (count_connections(client->api, rw_socket_peer(socket)) >= MOST_CONNECTIONS)
        return rw_fail(error, RW_ERROR_UNAVAILABLE, "a user may have %d calls open at once",
                       MOST_CONNECTIONS);
    client->call.account = client->account = rw_account_of_peer(socket, error);
    if (client->account != NULL)
        client->call.user = client->account->name;
    return client->account != NULL;
}

/* One at each turn of the loop, so that a flood of them holds up nothing else. */
static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    static const RwLinkHandler handler = {on_call, on_closed};
    RwLocalApi *api = data;
    bool shared = api->admin->service != NULL;
    int socket = shared ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : rw_socket_accept(listener);
    if (socket < 0)
        return G_SOURCE_CONTINUE;
    Client *client = g_new(Client, 1);
    *client = (Client){{.user = g_get_user_name(), .answer = answer},
                       api,
                       rw_link_new(socket, &rw__local_call__descriptor, &handler, client)};
    g_autoptr(GError) error = NULL;
    if (!shared || identify(client, socket, &error)) {
        g_hash_table_add(api->clients, client);
    } else {
        answer(&client->call, NULL, error);
        client_free(client);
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

RwLocalApi *rw_local_api_new_public(RwAdmin *admin, GError **error)
{
    const char *folder = rw_home_of_service();
    g_autofree char *path = g_build_filename(folder, RW_HOME_ADMIN_SOCKET, NULL);
    if (!rw_make_folder(folder, error) || !rw_home_check(folder, error))
        return NULL;
    g_autoptr(RwLocalApi) api = rw_local_api_new(admin, path, error);
    if (api == NULL || (chmod(folder, 0755) == 0 && chmod(path, 0666) == 0))
        return g_steal_pointer(&api);
    rw_set_errno_error(error, "cannot open %s to all users", path);
    return NULL;
}

void rw_local_api_free(RwLocalApi *api)
{
    g_source_remove(api->watch);
    close(api->listener);
    g_hash_table_unref(api->clients);
    g_free(api);
}
