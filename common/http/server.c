#include "common/http/server.h"

#include <glib-unix.h>

#include "common/backlog.h"

enum {
    IDLE_SECONDS = 120,
    MOST_BYTES = 128 << 20,
    /* For connections that have been told to close, and have yet to. */
    SPARE_CONNECTIONS = 64,
};

typedef struct {
    struct MHD_Connection *connection;
    RwBurden place, bytes;
    bool closing;
} Peer;

struct RwHttp {
    struct MHD_Daemon *daemon;
    guint watch, timer;
    /* Neither has the connections that are suspended or closing. A place weighs 1. */
    RwBacklog places, bytes;
    unsigned suspended, most_connections;
};

static Peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void unlist(RwHttp *http, Peer *peer)
{
    rw_backlog_set(&http->places, &peer->place, peer, 0);
    rw_backlog_set(&http->bytes, &peer->bytes, peer, 0);
}

/* The library finds the socket dead, and cleans up. */
static void hang_up(RwHttp *http, Peer *peer)
{
    unlist(http, peer);
    peer->closing = true;
    shutdown(
        MHD_get_connection_info(peer->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        SHUT_RDWR);
}

static void list_last(RwHttp *http, Peer *peer, size_t bytes)
{
    unlist(http, peer);
    if (peer->closing)
        return;
    rw_backlog_set(&http->places, &peer->place, peer, 1);
    rw_backlog_set(&http->bytes, &peer->bytes, peer, MIN(bytes, MOST_BYTES));
    while ((peer = rw_backlog_shed(&http->places, http->most_connections - http->suspended)
                       ?: rw_backlog_shed(&http->bytes, MOST_BYTES)) != NULL)
        hang_up(http, peer);
}

static void on_connection(void *data, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode what)
{
    RwHttp *http = data;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        unlist(http, *state);
        g_free(*state);
        return;
    }
    *state = g_memdup2(&(Peer){connection}, sizeof(Peer));
    list_last(http, *state, 0);
}

void rw_http_note(RwHttp *http, struct MHD_Connection *connection, size_t bytes)
{
    list_last(http, peer_of(connection), bytes);
}

static gboolean on_timer(gpointer data);

static void run_after(RwHttp *http, guint milliseconds)
{
    g_clear_handle_id(&http->timer, g_source_remove);
    http->timer = g_timeout_add(milliseconds, on_timer, http);
}

static void run(RwHttp *http)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;
    MHD_run(http->daemon);
    if (MHD_get_timeout(http->daemon, &milliseconds) == MHD_YES)
        run_after(http, (guint)milliseconds);
}

static gboolean on_timer(gpointer data)
{
    RwHttp *http = data;
    http->timer = 0;
    run(http);
    return G_SOURCE_REMOVE;
}

static gboolean on_ready(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer http)
{
    run(http);
    return G_SOURCE_CONTINUE;
}

RwHttp *rw_http_new(unsigned flags, int port, unsigned most_connections,
                    MHD_AccessHandlerCallback on_request, void *data,
                    const struct MHD_OptionItem *options)
{
    g_autofree RwHttp *http = g_new0(RwHttp, 1);
    http->most_connections = most_connections;
    http->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | flags, port, NULL, NULL, on_request, data,
        MHD_OPTION_ARRAY, options, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_CONNECTION_LIMIT, most_connections + SPARE_CONNECTIONS,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_END);
    if (http->daemon == NULL)
        return NULL;
    int events = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    http->watch = g_unix_fd_add(events, G_IO_IN, on_ready, http);
    return g_steal_pointer(&http);
}

void rw_http_free(RwHttp *http)
{
    MHD_run(http->daemon);
    MHD_stop_daemon(http->daemon);
    g_source_remove(http->watch);
    g_clear_handle_id(&http->timer, g_source_remove);
    g_free(http);
}

int rw_http_port(const RwHttp *http)
{
    return MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
}

void rw_http_suspend(RwHttp *http, struct MHD_Connection *connection)
{
    unlist(http, peer_of(connection));
    http->suspended++;
    MHD_suspend_connection(connection);
}

void rw_http_resume(RwHttp *http, struct MHD_Connection *connection)
{
    http->suspended--;
    list_last(http, peer_of(connection), 0);
    MHD_resume_connection(connection);
    run_after(http, 0);
}
