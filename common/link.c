#include "common/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/error.h"

/* An address holds 107 bytes, so the folder is named through a descriptor. */
static int open_socket(const char *path, bool listening, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    rw_autofd int folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    rw_autofd int fd =
        socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listening ? SOCK_NONBLOCK : 0), 0);
    struct sockaddr_un address = {AF_UNIX};
    if (*path == '@')
        g_strlcpy(address.sun_path + 1, path + 1, sizeof address.sun_path - 1);
    else
        g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder, name);

    if (listening)
        unlink(path);
    bool ready = folder >= 0 && fd >= 0 &&
                 (listening ? bind(fd, &address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                            : connect(fd, &address, sizeof address) == 0);
    if (ready)
        return g_steal_fd(&fd);
    rw_set_errno_error(error, "cannot %s %s", listening ? "listen on" : "connect to", path);
    return -1;
}

int rw_socket_listen(const char *path, GError **error)
{
    return open_socket(path, true, error);
}

int rw_socket_connect(const char *path, GError **error)
{
    return open_socket(path, false, error);
}

uid_t rw_socket_peer(int socket)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.uid;
}

int rw_socket_accept(int listener)
{
    rw_autofd int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    uid_t peer = rw_socket_peer(fd);
    return peer == geteuid() || peer == 0 ? g_steal_fd(&fd) : -1;
}

static bool pass_streams(int socket, int fds[3], bool sending)
{
    const size_t size = 3 * sizeof *fds;
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(3 * sizeof(int))];
    } control = {{.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (sending) {
        memcpy(CMSG_DATA(&control.header), fds, size);
        return sendmsg(socket, &message, MSG_NOSIGNAL) == 1;
    }
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) != 1 || message.msg_controllen < CMSG_LEN(size))
        return false;
    memcpy(fds, CMSG_DATA(&control.header), size);
    return true;
}

bool rw_socket_send_streams(int socket, const int fds[3])
{
    return pass_streams(socket, (int *)fds, true);
}

bool rw_socket_receive_streams(int socket, int fds[3])
{
    return pass_streams(socket, fds, false);
}

/* A GSource, which GLib keeps alive while a handler frees it. */
struct RwLink {
    GSource source;
    int socket;
    gpointer watch;
    GByteArray *in, *out;
    const ProtobufCMessageDescriptor *incoming;
    const RwLinkHandler *handler;
    void *data;
};

static void flush(RwLink *link)
{
    ssize_t sent = send(link->socket, link->out->data, link->out->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != EAGAIN) /* a broken socket shows when it is read */
        g_byte_array_remove_range(link->out, 0, sent >= 0 ? (guint)sent : link->out->len);
    g_source_modify_unix_fd(&link->source, link->watch,
                            link->out->len > 0 ? G_IO_IN | G_IO_OUT : G_IO_IN);
}

static bool deliver_whole_messages(RwLink *link)
{
    uint32_t size;
    while (!g_source_is_destroyed(&link->source) && link->in->len >= sizeof size) {
        memcpy(&size, link->in->data, sizeof size);
        if (size > RW_MAX_MESSAGE_BYTES)
            return false;
        if (link->in->len < sizeof size + size)
            break;
        rw_auto void *message =
            rw_message_unpack(link->incoming, link->in->data + sizeof size, size, NULL);
        if (message == NULL)
            return false;
        g_byte_array_remove_range(link->in, 0, sizeof size + size);
        link->handler->received(message, link->data);
    }
    return true;
}

static gboolean dispatch(GSource *source, GSourceFunc unused G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    RwLink *link = (RwLink *)source;
    if (link->out->len > 0)
        flush(link);
    guint8 buffer[65536];
    ssize_t got = recv(link->socket, buffer, sizeof buffer, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN)
        return G_SOURCE_CONTINUE;
    if (got > 0 && g_byte_array_append(link->in, buffer, (guint)got) &&
        deliver_whole_messages(link))
        return G_SOURCE_CONTINUE;
    link->handler->closed(link->data);
    return G_SOURCE_REMOVE;
}

static void finalize(GSource *source)
{
    RwLink *link = (RwLink *)source;
    close(link->socket);
    g_byte_array_unref(link->in);
    g_byte_array_unref(link->out);
}

RwLink *rw_link_new(int socket, const ProtobufCMessageDescriptor *incoming,
                    const RwLinkHandler *handler, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch, .finalize = finalize};
    RwLink *link = (RwLink *)g_source_new(&functions, sizeof(RwLink));
    link->socket = socket;
    link->watch = g_source_add_unix_fd(&link->source, socket, G_IO_IN);
    link->in = g_byte_array_new();
    link->out = g_byte_array_new();
    link->incoming = incoming;
    link->handler = handler;
    link->data = data;
    g_source_attach(&link->source, NULL);
    return link;
}

void rw_link_free(RwLink *link)
{
    g_source_destroy(&link->source);
    g_source_unref(&link->source);
}

void rw_link_send(RwLink *link, const void *message)
{
    if (g_source_is_destroyed(&link->source))
        return;
    uint32_t size = (uint32_t)protobuf_c_message_get_packed_size(message);
    guint start = g_byte_array_append(link->out, (guint8 *)&size, sizeof size)->len;
    protobuf_c_message_pack(message, g_byte_array_set_size(link->out, start + size)->data + start);
    flush(link);
}
