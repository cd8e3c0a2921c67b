#include "coordinator/api/standard.h"

#include "common/error.h"
#include "coordinator/api/definitions.h"
#include "grpc/health.pb-c.h"
#include "grpc/reflection.pb-c.h"

#define HEALTH(status) GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__##status
#define ASKS(kind) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##kind
#define GIVES(kind) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##kind
#define NEW(name) rw_message_new(&grpc__reflection__v1__server_reflection_##name##__descriptor)

typedef Grpc__Reflection__V1__ServerReflectionRequest Question;
typedef Grpc__Reflection__V1__ServerReflectionResponse Answer;

static const char *const SERVICES[] = {"grpc.health.v1.Health", "rankwise.v1.Admin", NULL};

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED,
                      void *data G_GNUC_UNUSED)
{
}

static bool is_served(const Grpc__Health__V1__HealthCheckRequest *request)
{
    return *request->service == '\0' || g_strv_contains(SERVICES, request->service);
}

/* The main loop sends this, so a coordinator that hangs is seen to. The status never changes. */
static void on_watch(RwStream *stream, const void *request, void *data G_GNUC_UNUSED)
{
    Grpc__Health__V1__HealthCheckResponse reply = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    reply.status = is_served(request) ? HEALTH(SERVING) : HEALTH(SERVICE_UNKNOWN);
    rw_stream_send(stream, &reply);
}

static void on_check(RwStream *stream, const void *request, void *data)
{
    GError unknown = {RW_ERROR, RW_ERROR_NOT_FOUND, "service: there is none of that name"};
    if (is_served(request))
        on_watch(stream, request, data);
    rw_stream_finish(stream, is_served(request) ? NULL : &unknown);
}

bool rw_serve_health(RwStream *stream, const char *path)
{
    static const RwStreamHandler check = {on_check, on_closed}, watch = {on_watch, on_closed};
    bool checks = g_str_equal(path, "/grpc.health.v1.Health/Check");
    if (!checks && !g_str_equal(path, "/grpc.health.v1.Health/Watch"))
        return false;
    rw_stream_accept(stream, &grpc__health__v1__health_check_request__descriptor,
                     checks ? &check : &watch, NULL);
    return true;
}

static void give_services(Answer *answer)
{
    answer->message_response_case = GIVES(LIST_SERVICES_RESPONSE);
    answer->list_services_response = NEW(response__services);
    for (const char *const *name = SERVICES; *name != NULL; name++) {
        Grpc__Reflection__V1__ServerReflectionResponse__Service *service = NEW(response__service);
        rw_set_string(&service->name, *name);
        RW_APPEND(answer->list_services_response, service, service);
    }
}

static void give_error(Answer *answer, RwErrorCode code, const char *message)
{
    answer->message_response_case = GIVES(ERROR_RESPONSE);
    answer->error_response = NEW(response__error);
    answer->error_response->error_code = code;
    rw_set_string(&answer->error_response->error_message, message);
}

static void give_file(Answer *answer, const char *name)
{
    g_autoptr(GPtrArray) files = rw_definitions_pack(name);
    if (files->len == 0) {
        give_error(answer, RW_ERROR_NOT_FOUND, "there is no such file or symbol");
        return;
    }
    answer->message_response_case = GIVES(FILE_DESCRIPTOR_RESPONSE);
    answer->file_descriptor_response = NEW(response__files);
    RW_EACH (GBytes, file, files) {
        ProtobufCBinaryData copy;
        copy.data = g_bytes_unref_to_data(g_bytes_ref(file), &copy.len);
        RW_APPEND(answer->file_descriptor_response, file_descriptor_proto, copy);
    }
}

static void on_question(RwStream *stream, const void *message, void *data G_GNUC_UNUSED)
{
    const Question *question = message;
    rw_auto Answer *answer = NEW(response);
    answer->original_request = rw_message_copy(question);
    if (question->message_request_case == ASKS(LIST_SERVICES))
        give_services(answer);
    else if (question->message_request_case == ASKS(FILE_BY_FILENAME))
        give_file(answer, question->file_by_filename);
    else if (question->message_request_case == ASKS(FILE_CONTAINING_SYMBOL))
        give_file(answer, rw_definitions_file_of(question->file_containing_symbol) ?: "");
    else
        give_error(answer, RW_ERROR_NOT_FOUND, "the API's messages have no extensions");
    rw_stream_send(stream, answer);
}

static void on_last_question(RwStream *stream, void *data G_GNUC_UNUSED)
{
    rw_stream_finish(stream, NULL);
}

bool rw_serve_reflection(RwStream *stream, const char *path)
{
    static const RwStreamHandler handler = {on_question, on_closed, on_last_question};
    if (!g_str_equal(path, "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo") &&
        !g_str_equal(path, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"))
        return false;
    rw_stream_accept(stream, &grpc__reflection__v1__server_reflection_request__descriptor, &handler,
                     NULL);
    return true;
}
