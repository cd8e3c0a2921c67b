#include "agent/enroller.h"

#include "agent/dial/enrolment.h"
#include "common/error.h"
#include "common/file.h"
#include "common/kube/pod.h"

#define TOKEN_PATH "/var/run/secrets/rankwise/token"

struct RwEnroller {
    const RwEnrollerHandler *handler;
    void *data;
    RwKubeWatch *watch;
    json_t *endpoint; /* the ConfigMap's data */
    RwStream *stream; /* of the attempt under way */
};

static void on_enrolled(const RwRpcTls *tls, const GError *error, void *data)
{
    RwEnroller *enroller = data;
    enroller->stream = NULL;
    if (tls != NULL)
        enroller->handler->enrolled(RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_ADDRESS), tls,
                                    enroller->data);
    else
        enroller->handler->failed(error, enroller->data);
}

static bool ask(RwEnroller *enroller, GError **error)
{
    const char *address = RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_ADDRESS);
    const char *authority = RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_AUTHORITY);
    if (*address == '\0' || *authority == '\0')
        return rw_fail(error, RW_ERROR_UNAVAILABLE,
                       "it has not put its address in the ConfigMap " RW_ENDPOINT_NAME);
    g_autofree char *token = rw_file_read(TOKEN_PATH, NULL, error);
    if (token != NULL)
        enroller->stream = rw_enrol(address, authority, token, on_enrolled, enroller);
    return token != NULL;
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
