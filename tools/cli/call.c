#include "tools/cli/call.h"

#include "common/error.h"
#include "common/home.h"
#include "common/link.h"

typedef struct {
    const ProtobufCMessageDescriptor *type;
    void *reply;
    GError **error;
    bool done;
} Exchange;

static void on_reply(const void *message, void *data)
{
    const Rw__LocalReply *frame = message;
    Exchange *exchange = data;
    exchange->done = true;
    if (frame->code != 0)
        g_set_error_literal(exchange->error, RW_ERROR, (int)frame->code, frame->message);
    else
        exchange->reply =
            rw_message_unpack(exchange->type, frame->reply.data, frame->reply.len, exchange->error);
}

static void on_closed(void *data)
{
    Exchange *exchange = data;
    if (!exchange->done)
        g_set_error(exchange->error, RW_ERROR, RW_ERROR_UNAVAILABLE, "the coordinator went away");
    exchange->done = true;
}

void *rw_call_once(const char *home, const char *method, const void *request, GError **error)
{
    g_autofree char *path = g_build_filename(home, RW_HOME_ADMIN_SOCKET, NULL);
    int socket = rw_socket_connect(path, error);
    if (socket < 0) {
        if (error != NULL)
            (*error)->code = RW_ERROR_UNAVAILABLE;
        return NULL;
    }
    return rw_call_on(socket, method, request, error);
}

void *rw_call_on(int socket, const char *method, const void *request, GError **error)
{
    static const RwLinkHandler handler = {on_reply, on_closed};
    Exchange exchange = {
        protobuf_c_service_descriptor_get_method_by_name(&rw__admin__descriptor, method)->output,
        .error = error};
    g_autoptr(RwLink) link = rw_link_new(socket, &rw__local_reply__descriptor, &handler, &exchange);
    g_autoptr(GBytes) packed = request != NULL ? rw_message_pack(request) : g_bytes_new("", 0);
    Rw__LocalCall frame = RW__LOCAL_CALL__INIT;
    frame.method = (char *)method;
    frame.request.data = (uint8_t *)g_bytes_get_data(packed, &frame.request.len);
    rw_link_send(link, &frame);
    while (!exchange.done)
        g_main_context_iteration(NULL, TRUE);
    return exchange.reply;
}
