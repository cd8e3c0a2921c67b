#include "agent/enroller.h"

#include "common/error.h"
#include "common/file.h"
#include "common/kube/pod.h"
#include "common/tls/pem.h"
#include "rankwise/v1/identity.pb-c.h"

#define TOKEN_PATH "/var/run/secrets/rankwise/token"

struct RwEnroller {
    const RwEnrollerHandler *handler;
    void *data;
    RwKubeWatch *watch;
    json_t *endpoint; /* the ConfigMap's data */
    /* Of the attempt under way. */
    RwStream *stream;
    char *key, *certificate;
};

static void on_reply(RwStream *stream G_GNUC_UNUSED, const void *message, void *data)
{
    RwEnroller *enroller = data;
    rw_set_string(&enroller->certificate, ((const Rw__EnrolReply *)message)->certificate);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error, void *data)
{
    RwEnroller *enroller = data;
    g_autofree char *key = g_steal_pointer(&enroller->key);
    g_autofree char *certificate = g_steal_pointer(&enroller->certificate);
    RwRpcTls tls = {RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_AUTHORITY), certificate, key};
    enroller->stream = NULL;
    if (certificate != NULL && error == NULL)
        enroller->handler->enrolled(RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_ADDRESS), &tls,
                                    enroller->data);
    else
        enroller->handler->failed(error, enroller->data);
}

static bool ask(RwEnroller *enroller, GError **error)
{
    static const RwStreamHandler handler = {on_reply, on_closed};
    const char *address = RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_ADDRESS);
    RwRpcTls tls = {RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_AUTHORITY)};
    if (*address == '\0' || *tls.authority == '\0')
        return rw_fail(error, RW_ERROR_UNAVAILABLE,
                       "it has not put its address in the ConfigMap " RW_ENDPOINT_NAME);
    rw_auto Rw__EnrolRequest *request = RW_NEW(enrol_request);
    g_autofree char *token = rw_file_read(TOKEN_PATH, NULL, error);
    if (token == NULL)
        return false;
    g_autoptr(EVP_PKEY) key = rw_key_new();
    rw_set_string(&request->token, token);
    rw_take_string(&request->public_key, rw_pem_of_public_key(key));
    enroller->key = rw_pem_of_private_key(key);
    enroller->stream = rw_stream_connect_tls(address, &tls, RW_ENROL_METHOD,
                                             &rw__enrol_reply__descriptor, &handler, enroller);
    rw_stream_send(enroller->stream, request);
    return true;
}

void rw_enroller_begin(RwEnroller *enroller)
{
    g_autoptr(GError) error = NULL;
    if (!ask(enroller, &error))
        enroller->handler->failed(error, enroller->data);
}

static void on_endpoint(json_t *before G_GNUC_UNUSED, json_t *after, void *data)
{
    RwEnroller *enroller = data;
    json_t *endpoint = RW_AT(after, "data");
    if (endpoint == NULL || json_equal(endpoint, enroller->endpoint))
        return;
    json_decref(enroller->endpoint);
    enroller->endpoint = json_incref(endpoint);
    if (enroller->stream != NULL)
        rw_stream_cancel(enroller->stream);
    enroller->handler->moved(enroller->data);
}

RwEnroller *rw_enroller_new(RwKube *kube, const RwEnrollerHandler *handler, void *data)
{
    RwEnroller *enroller = g_new(RwEnroller, 1);
    *enroller = (RwEnroller){handler, data,
                             rw_pod_watch(kube, "configmaps", RW_ENDPOINT_NAME,
                                          &(RwKubeWatchHandler){on_endpoint}, enroller)};
    return enroller;
}

void rw_enroller_free(RwEnroller *enroller)
{
    rw_kube_watch_free(enroller->watch);
    if (enroller->stream != NULL)
        rw_stream_cancel(enroller->stream);
    while (enroller->stream != NULL)
        g_main_context_iteration(NULL, TRUE);
    json_decref(enroller->endpoint);
    g_free(enroller);
}
