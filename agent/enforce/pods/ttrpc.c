#include "agent/enforce/pods/ttrpc.h"

#include <glib-unix.h>
#include <sys/socket.h>

#include "common/error.h"
#include "common/file.h"
#include "rankwise/v1/nri.pb-c.h"

enum {
    INCOMING = 1, /* the connections' numbers */
    OUTGOING = 2,
    REQUEST = 1, /* the types of frame */
    RESPONSE = 2,
    MOST_BYTES = (4 << 20) + 10, /* a largest frame with its header */
};

/* Numbers are big-endian. */
typedef struct __attribute__((packed)) {
    uint32_t connection, size;
} MuxHeader;

typedef struct __attribute__((packed)) {
    uint32_t size, stream;
    uint8_t type, flags;
} FrameHeader;

struct RwTtrpc {
    int socket;
    guint source;
    GByteArray *raw, *connections[OUTGOING + 1];
    uint32_t calls, answers;
    const RwTtrpcHandler *handler;
    void *data;
};

/* Blocking is safe: what we send is small, and the runtime always reads. A broken socket shows when
 * it is read. */
static void send_frame(RwTtrpc *ttrpc, uint32_t connection, uint32_t stream, const void *message)
{
    g_autoptr(GBytes) body = rw_message_pack(message);
    uint32_t size = (uint32_t)g_bytes_get_size(body);
    struct __attribute__((packed)) {
        MuxHeader mux;
        FrameHeader frame;
    } header = {{g_htonl(connection), g_htonl(size + sizeof(FrameHeader))},
                {g_htonl(size), g_htonl(stream), connection == OUTGOING ? REQUEST : RESPONSE}};
    if (rw_write_all(ttrpc->socket, &header, sizeof header))
        rw_write_all(ttrpc->socket, g_bytes_get_data(body, NULL), size);
}

static ProtobufCBinaryData pack(const void *message)
{
    ProtobufCBinaryData packed;
    packed.data = g_bytes_unref_to_data(rw_message_pack(message), &packed.len);
    return packed;
}

void rw_ttrpc_call(RwTtrpc *ttrpc, const char *service, const char *method, const void *request)
{
    rw_auto Nri__Request *call = rw_message_new(&nri__request__descriptor);
    rw_set_string(&call->service, service);
    rw_set_string(&call->method, method);
    call->payload = pack(request);
    send_frame(ttrpc, OUTGOING, 2 * ttrpc->calls++ + 1, call);
}

bool rw_ttrpc_is_waiting(const RwTtrpc *ttrpc)
{
    return ttrpc->answers < ttrpc->calls;
}

static bool take_request(RwTtrpc *ttrpc, uint32_t stream, const uint8_t *body, size_t size)
{
    rw_auto Nri__Request *request = rw_message_unpack(&nri__request__descriptor, body, size, NULL);
    if (request == NULL)
        return false;
    rw_auto void *reply = ttrpc->handler->serve(request->method, request->payload, ttrpc->data);
    rw_auto Nri__Response *response = rw_message_new(&nri__response__descriptor);
    response->status = rw_message_new(&nri__response__status__descriptor);
    if (reply != NULL)
        response->payload = pack(reply);
    else
        response->status->code = RW_ERROR_UNIMPLEMENTED;
    send_frame(ttrpc, INCOMING, stream, response);
    return true;
}

static bool take_response(RwTtrpc *ttrpc, const uint8_t *body, size_t size)
{
    rw_auto Nri__Response *response =
        rw_message_unpack(&nri__response__descriptor, body, size, NULL);
    if (response != NULL && response->status != NULL && response->status->code != 0)
        g_warning("the container runtime refused an NRI call: %s", response->status->message);
    ttrpc->answers++;
    return response != NULL;
}

/* A frame may come in pieces, or several to a piece. */
static bool take_frames(RwTtrpc *ttrpc, uint32_t connection)
{
    GByteArray *bytes = ttrpc->connections[connection];
    for (FrameHeader header; bytes->len >= sizeof header;) {
        memcpy(&header, bytes->data, sizeof header);
        uint32_t size = g_ntohl(header.size);
        const uint8_t *body = bytes->data + sizeof header;
        if (size > MOST_BYTES)
            return false;
        if (bytes->len < sizeof header + size)
            break;
        if (!(connection == INCOMING ? take_request(ttrpc, g_ntohl(header.stream), body, size)
                                     : take_response(ttrpc, body, size)))
            return false;
        g_byte_array_remove_range(bytes, 0, sizeof header + size);
    }
    return true;
}

static bool take_pieces(RwTtrpc *ttrpc)
{
    GByteArray *raw = ttrpc->raw;
    for (MuxHeader header; raw->len >= sizeof header;) {
        memcpy(&header, raw->data, sizeof header);
        uint32_t connection = g_ntohl(header.connection), size = g_ntohl(header.size);
        if (size > MOST_BYTES || (connection != INCOMING && connection != OUTGOING))
            return false;
        if (raw->len < sizeof header + size)
            break;
        g_byte_array_append(ttrpc->connections[connection], raw->data + sizeof header, size);
        g_byte_array_remove_range(raw, 0, sizeof header + size);
        if (!take_frames(ttrpc, connection))
            return false;
    }
    return true;
}

static gboolean on_readable(int socket, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    RwTtrpc *ttrpc = data;
    guint8 buffer[65536];
    ssize_t got = recv(socket, buffer, sizeof buffer, 0);
    if (got > 0 && g_byte_array_append(ttrpc->raw, buffer, (guint)got) && take_pieces(ttrpc))
        return G_SOURCE_CONTINUE;
    ttrpc->source = 0;
    ttrpc->handler->closed(ttrpc->data);
    return G_SOURCE_REMOVE;
}

RwTtrpc *rw_ttrpc_new(int socket, const RwTtrpcHandler *handler, void *data)
{
    RwTtrpc *ttrpc = g_new(RwTtrpc, 1);
    *ttrpc = (RwTtrpc){
        .socket = socket,
        .source = g_unix_fd_add(socket, G_IO_IN, on_readable, ttrpc),
        .raw = g_byte_array_new(),
        .connections = {[INCOMING] = g_byte_array_new(), [OUTGOING] = g_byte_array_new()},
        .handler = handler,
        .data = data,
    };
    return ttrpc;
}

void rw_ttrpc_free(RwTtrpc *ttrpc)
{
    g_clear_handle_id(&ttrpc->source, g_source_remove);
    close(ttrpc->socket);
    g_byte_array_unref(ttrpc->raw);
    g_byte_array_unref(ttrpc->connections[INCOMING]);
    g_byte_array_unref(ttrpc->connections[OUTGOING]);
    g_free(ttrpc);
}
