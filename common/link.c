#include "common/link.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/backlog.h"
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

enum {
    PIECE_BYTES = 65536,
    MOST_BUFFERED_BYTES = 4 * RW_MAX_MESSAGE_BYTES,
};

/* A GSource, which GLib keeps alive while a handler frees it. */
struct RwLink {
    GSource source;
    int socket;
    gpointer watch;
    GByteArray *in, *out;
    guint sent; /* of `out` */
    RwBurden burden;
    bool dropped;
    const ProtobufCMessageDescriptor *incoming;
    const RwLinkHandler *handler;
    void *data;
};

static RwBacklog backlog; /* of the links that hold more than a piece */

/* An array never gives memory back, so a new one takes the rest. */
static void drop_front(GByteArray **bytes, guint count)
{
    g_autoptr(GByteArray) old = *bytes;
    *bytes = g_byte_array_new();
    if (count < old->len)
        g_byte_array_append(*bytes, old->data + count, old->len - count);
}

static void weigh(RwLink *link)
{
    size_t bytes = (size_t)link->in->len + link->out->len;
    rw_backlog_set(&backlog, &link->burden, link, bytes > PIECE_BYTES ? bytes : 0);
    for (RwLink *stuck; (stuck = rw_backlog_shed(&backlog, MOST_BUFFERED_BYTES)) != NULL;) {
        shutdown(stuck->socket, SHUT_RDWR);
        drop_front(&stuck->in, stuck->in->len);
        drop_front(&stuck->out, stuck->out->len);
        stuck->sent = 0;
        stuck->dropped = true;
    }
}

static void flush(RwLink *link)
{
    guint left = link->out->len - link->sent;
    ssize_t sent =
        send(link->socket, link->out->data + link->sent, left, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0 || errno != EAGAIN) /* a broken socket shows when it is read */
        link->sent += sent >= 0 ? (guint)sent : left;
    if (link->sent == link->out->len) {
        drop_front(&link->out, link->sent);
        link->sent = 0;
    }
    g_source_modify_unix_fd(&link->source, link->watch,
                            link->out->len > 0 ? G_IO_IN | G_IO_OUT : G_IO_IN);
    weigh(link);
}

/* Of the first message, with its length; or of a length alone, until that has come. */
static size_t frame_size(const RwLink *link)
{
    uint32_t size = 0;
    if (link->in->len >= sizeof size)
        memcpy(&size, link->in->data, sizeof size);
    return sizeof size + size;
}

static bool has_message(const RwLink *link)
{
    return link->in->len >= frame_size(link);
}

static bool receive(RwLink *link)
{
    guint8 piece[PIECE_BYTES];
    ssize_t got = recv(link->socket, piece, sizeof piece, MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    g_byte_array_append(link->in, piece, (guint)got);
    weigh(link);
    return frame_size(link) <= sizeof(uint32_t) + RW_MAX_MESSAGE_BYTES;
}

/* One message at a time, so that a peer with many takes turns with the others. */
static bool deliver(RwLink *link)
{
    size_t size = frame_size(link);
    rw_auto void *message = rw_message_unpack(link->incoming, link->in->data + sizeof(uint32_t),
                                              size - sizeof(uint32_t), NULL);
    if (message == NULL)
        return false;
    drop_front(&link->in, (guint)size);
    weigh(link);
    g_source_set_ready_time(&link->source, has_message(link) ? 0 : -1);
    link->handler->received(message, link->data);
    return true;
}

static gboolean dispatch(GSource *source, GSourceFunc unused G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    RwLink *link = (RwLink *)source;
    if (link->out->len > 0)
        flush(link);
    if (!link->dropped && (has_message(link) || receive(link)) &&
        (!has_message(link) || deliver(link)))
        return G_SOURCE_CONTINUE;
    link->handler->closed(link->data);
    return G_SOURCE_REMOVE;
}

static void finalize(GSource *source)
{
    RwLink *link = (RwLink *)source;
    rw_backlog_set(&backlog, &link->burden, link, 0);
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
