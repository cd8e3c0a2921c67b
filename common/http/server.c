#include "common/http/server.h"

#include <glib-unix.h>

enum {
    IDLE_SECONDS = 120
};

struct RwHttp {
    struct MHD_Daemon *daemon;
    guint watch, timer;
};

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

RwHttp *rw_http_new(unsigned flags, int port, MHD_AccessHandlerCallback on_request, void *data,
                    const struct MHD_OptionItem *options)
{
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | flags, port, NULL, NULL, on_request, data,
        MHD_OPTION_ARRAY, options, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (daemon == NULL)
        return NULL;
    RwHttp *http = g_new(RwHttp, 1);
    int events = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    *http = (RwHttp){daemon, g_unix_fd_add(events, G_IO_IN, on_ready, http)};
    return http;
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

void rw_http_resume(RwHttp *http, struct MHD_Connection *connection)
{
    MHD_resume_connection(connection);
    run_after(http, 0);
}
