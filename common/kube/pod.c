#include "common/kube/pod.h"

#include <netdb.h>
#include <sys/socket.h>

#include "common/error.h"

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
