/* One call. gRPC allows one read and one write at a time, so writes wait in a queue. The stream
 * closes when the last of its operations has completed. */
#include <grpc/byte_buffer_reader.h>

#include "common/backlog.h"
#include "common/error.h"
#include "common/rpc/internal.h"

/* A peer this far behind is stuck, and would otherwise cost memory without end. */
enum {
    MAX_UNSENT = 1024,
    MAX_UNSENT_BYTES = 4 * RW_MAX_MESSAGE_BYTES, /* of all streams */
};

static RwBacklog backlog;

/* From this size, a client over a network compresses. A hello is mostly XML, and shrinks tenfold.
 */
static const size_t COMPRESSED_BYTES = 12 << 10;

struct RwStream {
    grpc_channel *channel; /* on the client only */
    grpc_call *call;
    grpc_metadata_array headers, trailers;
    unsigned operations;

    const ProtobufCMessageDescriptor *incoming;
    const RwStreamHandler *handler;
    void *data;
    grpc_byte_buffer *reading;

    GQueue unsent;   /* of grpc_byte_buffer; while `writing`, the head is under way */
    RwBurden burden; /* all that was sent since `unsent` was last empty */
    bool writing;
    bool finishing; /* the server's status follows what is unsent */
    bool ended;     /* nothing more may be written */

    GError *error;
    grpc_status_code status;
    grpc_slice details;
    int cancelled;
};

static void start(RwStream *stream, RwRpcDone done, const grpc_op *operations, size_t count)
{
    stream->operations++;
    grpc_call_error error =
        grpc_call_start_batch(stream->call, operations, count, rw_rpc_tag(done, stream), NULL);
    if (error != GRPC_CALL_OK)
        g_error("gRPC refused an operation: %s", grpc_call_error_to_string(error));
}

static void on_done(void *data, bool ok G_GNUC_UNUSED)
{
    RwStream *stream = data;
    if (--stream->operations > 0)
        return;
    if (stream->handler != NULL)
        stream->handler->closed(stream, stream->error, stream->data);
    g_queue_clear_full(&stream->unsent, (GDestroyNotify)grpc_byte_buffer_destroy);
    rw_backlog_set(&backlog, &stream->burden, stream, 0);
    g_clear_error(&stream->error);
    grpc_slice_unref(stream->details);
    grpc_metadata_array_destroy(&stream->headers);
    grpc_metadata_array_destroy(&stream->trailers);
    grpc_call_unref(stream->call);
    if (stream->channel != NULL)
        grpc_channel_destroy(stream->channel);
    g_free(stream);
}

static void write_next(RwStream *stream);

static void on_written(void *data, bool ok)
{
    RwStream *stream = data;
    stream->writing = false;
    stream->ended |= !ok;
    grpc_byte_buffer_destroy(g_queue_pop_head(&stream->unsent));
    if (stream->unsent.length == 0)
        rw_backlog_set(&backlog, &stream->burden, stream, 0);
    write_next(stream);
    on_done(stream, ok);
}

static void write_next(RwStream *stream)
{
    if (stream->writing || stream->ended)
        return;
    if (stream->unsent.head != NULL) {
        stream->writing = true;
        bool small = grpc_byte_buffer_length(stream->unsent.head->data) < COMPRESSED_BYTES;
        grpc_op send = {GRPC_OP_SEND_MESSAGE, small ? GRPC_WRITE_NO_COMPRESS : 0,
                        .data.send_message.send_message = stream->unsent.head->data};
        start(stream, on_written, &send, 1);
    } else if (stream->finishing) {
        stream->ended = true;
        grpc_op send = {GRPC_OP_SEND_STATUS_FROM_SERVER,
                        .data.send_status_from_server = {.status = stream->status,
                                                         .status_details = &stream->details}};
        start(stream, on_done, &send, 1);
    }
}

void rw_stream_send(RwStream *stream, const void *message)
{
    if (stream->unsent.length >= MAX_UNSENT)
        rw_stream_cancel(stream);
    if (stream->ended || stream->finishing)
        return;
    grpc_slice slice = grpc_slice_malloc(protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, GRPC_SLICE_START_PTR(slice));
    g_queue_push_tail(&stream->unsent, grpc_raw_byte_buffer_create(&slice, 1));
    rw_backlog_set(&backlog, &stream->burden, stream,
                   stream->burden.bytes + GRPC_SLICE_LENGTH(slice));
    grpc_slice_unref(slice);
    write_next(stream);
    for (RwStream *stuck; (stuck = rw_backlog_shed(&backlog, MAX_UNSENT_BYTES)) != NULL;)
        rw_stream_cancel(stuck);
}

void rw_stream_finish(RwStream *stream, const GError *error)
{
    if (stream->ended || stream->finishing)
        return;
    stream->finishing = true;
    if (error != NULL) {
        stream->status = (grpc_status_code)rw_error_code(error);
        stream->details = grpc_slice_from_copied_string(error->message);
    }
    write_next(stream);
}

void rw_stream_cancel(RwStream *stream)
{
    stream->ended = true;
    grpc_call_cancel(stream->call, NULL);
}

static void deliver(RwStream *stream, grpc_byte_buffer *buffer)
{
    grpc_byte_buffer_reader reader;
    if (!grpc_byte_buffer_reader_init(&reader, buffer)) {
        rw_stream_cancel(stream);
        return;
    }
    grpc_slice slice = grpc_byte_buffer_reader_readall(&reader);
    g_autoptr(GError) error = NULL;
    rw_auto void *message = rw_message_unpack(stream->incoming, GRPC_SLICE_START_PTR(slice),
                                              GRPC_SLICE_LENGTH(slice), &error);
    grpc_slice_unref(slice);
    grpc_byte_buffer_reader_destroy(&reader);
    if (message != NULL)
        stream->handler->received(stream, message, stream->data);
    else if (stream->channel == NULL)
        rw_stream_finish(stream, error);
    else
        rw_stream_cancel(stream);
}

static void read_next(RwStream *stream);

static void on_read(void *data, bool ok)
{
    RwStream *stream = data;
    grpc_byte_buffer *buffer = g_steal_pointer(&stream->reading);
    if (buffer != NULL) {
        if (!stream->finishing)
            deliver(stream, buffer);
        grpc_byte_buffer_destroy(buffer);
        read_next(stream);
    } else if (stream->handler->drained != NULL) {
        stream->handler->drained(stream, stream->data);
    }
    on_done(stream, ok);
}

static void read_next(RwStream *stream)
{
    grpc_op receive = {GRPC_OP_RECV_MESSAGE, .data.recv_message.recv_message = &stream->reading};
    start(stream, on_read, &receive, 1);
}

void rw_stream_accept(RwStream *stream, const ProtobufCMessageDescriptor *incoming,
                      const RwStreamHandler *handler, void *data)
{
    stream->incoming = incoming;
    stream->handler = handler;
    stream->data = data;
    read_next(stream);
}

static RwStream *stream_new(grpc_call *call)
{
    RwStream *stream = g_new(RwStream, 1);
    *stream = (RwStream){.call = call, .details = grpc_empty_slice()};
    start(stream, on_done, &(grpc_op){GRPC_OP_SEND_INITIAL_METADATA}, 1);
    return stream;
}

static void on_closed(void *data, bool ok)
{
    RwStream *stream = data;
    stream->ended = true;
    if (stream->cancelled) {
        g_set_error(&stream->error, RW_ERROR, RW_ERROR_UNAVAILABLE, "the connection was closed");
    } else if (stream->status != GRPC_STATUS_OK) {
        g_autofree char *text = grpc_slice_to_c_string(stream->details);
        g_set_error_literal(&stream->error, RW_ERROR, stream->status, text);
    }
    on_done(stream, ok);
}

RwStream *rw_stream_adopt(grpc_call *call, const grpc_metadata_array *headers)
{
    RwStream *stream = stream_new(call);
    stream->headers = *headers;
    grpc_op closed = {GRPC_OP_RECV_CLOSE_ON_SERVER,
                      .data.recv_close_on_server.cancelled = &stream->cancelled};
    start(stream, on_closed, &closed, 1);
    return stream;
}

static grpc_channel *open_channel(const char *address, const RwRpcTls *tls)
{
    grpc_channel_credentials *credentials;
    if (tls == NULL) {
        credentials = grpc_insecure_credentials_create();
    } else {
        grpc_ssl_pem_key_cert_pair own = {tls->key, tls->certificate};
        credentials =
            grpc_ssl_credentials_create(tls->authority, tls->key ? &own : NULL, NULL, NULL);
    }
    const grpc_arg deflate =
        SETTING(GRPC_COMPRESSION_CHANNEL_DEFAULT_ALGORITHM, GRPC_COMPRESS_DEFLATE);
    g_autoptr(GArray) all = rw_rpc_settings(&deflate, tls != NULL);
    grpc_channel *channel = grpc_channel_create(address, credentials, RW_RPC_ARGUMENTS(all));
    grpc_channel_credentials_release(credentials);
    return channel;
}

RwStream *rw_stream_connect_tls(const char *address, const RwRpcTls *tls, const char *method,
                                const ProtobufCMessageDescriptor *incoming,
                                const RwStreamHandler *handler, void *data)
{
    grpc_channel *channel = open_channel(address, tls);
    grpc_slice path = grpc_slice_from_copied_string(method);
    RwStream *stream =
        stream_new(grpc_channel_create_call(channel, NULL, GRPC_PROPAGATE_DEFAULTS, rw_rpc_queue(),
                                            path, NULL, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL));
    grpc_slice_unref(path);
    stream->channel = channel;

    grpc_op headers = {GRPC_OP_RECV_INITIAL_METADATA,
                       .data.recv_initial_metadata.recv_initial_metadata = &stream->headers};
    grpc_op status = {GRPC_OP_RECV_STATUS_ON_CLIENT,
                      .data.recv_status_on_client = {.trailing_metadata = &stream->trailers,
                                                     .status = &stream->status,
                                                     .status_details = &stream->details}};
    start(stream, on_done, &headers, 1);
    start(stream, on_closed, &status, 1);
    rw_stream_accept(stream, incoming, handler, data);
    return stream;
}

char *rw_stream_header(const RwStream *stream, const char *name)
{
    for (size_t i = 0; i < stream->headers.count; i++)
        if (grpc_slice_str_cmp(stream->headers.metadata[i].key, name) == 0)
            return grpc_slice_to_c_string(stream->headers.metadata[i].value);
    return NULL;
}

char *rw_stream_peer(const RwStream *stream)
{
    grpc_auth_context *context = grpc_call_auth_context(stream->call);
    grpc_auth_property_iterator names =
        grpc_auth_context_find_properties_by_name(context, GRPC_X509_SAN_PROPERTY_NAME);
    const grpc_auth_property *name = grpc_auth_property_iterator_next(&names);
    char *peer = name != NULL ? g_strndup(name->value, name->value_length) : NULL;
    grpc_auth_context_release(context);
    return peer;
}
