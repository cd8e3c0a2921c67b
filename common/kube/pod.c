#include "common/kube/pod.h"

#include <glib-unix.h>
#include <netdb.h>
#include <sys/socket.h>

#include "common/error.h"

enum {
    PROBE_PORT = 8081,
    /* Past this many connections that have not spoken, the oldest is dropped. */
    MOST_CALLERS = 16
};

typedef struct {
    RwProbes *probes;
    int socket;
    guint watch;
} Caller;

struct RwProbes {
    const bool *ready;
    int listener;
    guint watch;
    GPtrArray *callers;
};

static const char *pod_host(void)
{
    return g_getenv("POD_IP") ?: "127.0.0.1";
}

char *rw_pod_address(int port)
{
    return g_strdup_printf(strchr(pod_host(), ':') ? "[%s]:%d" : "%s:%d", pod_host(), port);
}

RwKubeWatch *rw_pod_watch(RwKube *kube, const char *plural, const char *name,
                          const RwKubeWatchHandler *handler, void *data)
{
    g_autofree char *all =
        rw_kube_path(&(RwKubeKind){"/api/v1", plural}, rw_kube_namespace(kube), NULL);
    g_autofree char *path = g_strconcat(all, "?fieldSelector=metadata.name%3D", name, NULL);
    return rw_kube_watch_new(kube, path, handler, data);
}

static void caller_free(gpointer data)
{
    g_autofree Caller *caller = data;
    g_source_remove(caller->watch);
    close(caller->socket);
}

static gboolean on_probe(int socket, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Caller *caller = data;
    char request[1024] = "";
    recv(socket, request, sizeof request - 1, 0);
    bool well = *caller->probes->ready || g_str_has_prefix(request, "GET /healthz ");
    const char *reply = well ? "HTTP/1.0 200 OK\r\n\r\n" : "HTTP/1.0 503 Not Ready\r\n\r\n";
    send(socket, reply, strlen(reply), MSG_NOSIGNAL);
    g_ptr_array_remove(caller->probes->callers, caller);
    return G_SOURCE_REMOVE;
}

static gboolean on_connection(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    RwProbes *probes = data;
    int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0)
        return G_SOURCE_CONTINUE;
    if (probes->callers->len == MOST_CALLERS)
        g_ptr_array_remove_index(probes->callers, 0);
    Caller *caller = g_new(Caller, 1);
    *caller = (Caller){probes, socket, g_unix_fd_add(socket, G_IO_IN, on_probe, caller)};
    g_ptr_array_add(probes->callers, caller);
    return G_SOURCE_CONTINUE;
}

int rw_pod_listen(int port, GError **error)
{
    struct addrinfo *address;
    g_autofree char *service = g_strdup_printf("%d", port);
    if (getaddrinfo(pod_host(), service, &(struct addrinfo){AI_NUMERICHOST}, &address) != 0) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "POD_IP: '%s' is no address", pod_host());
        return -1;
    }
    rw_autofd int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool listening =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
    if (!listening)
        rw_set_errno_error(error, "cannot listen on %s port %d", pod_host(), port);
    freeaddrinfo(address);
    return listening ? g_steal_fd(&fd) : -1;
}

RwProbes *rw_probes_new(const bool *ready, GError **error)
{
    int listener = rw_pod_listen(PROBE_PORT, error);
    if (listener < 0)
        return NULL;
    RwProbes *probes = g_new(RwProbes, 1);
    *probes = (RwProbes){ready, listener, g_unix_fd_add(listener, G_IO_IN, on_connection, probes),
                         g_ptr_array_new_with_free_func(caller_free)};
    return probes;
}

void rw_probes_free(RwProbes *probes)
{
    g_ptr_array_unref(probes->callers);
    g_source_remove(probes->watch);
    close(probes->listener);
    g_free(probes);
}
