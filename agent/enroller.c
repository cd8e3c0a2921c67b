#include "agent/enroller.h"

#include "agent/dial/credential.h"
#include "common/error.h"
#include "common/file.h"
#include "common/kube/pod.h"

#define TOKEN_PATH "/var/run/secrets/rankwise/token"

struct RwEnroller {
    const RwEnrollerHandler *handler;
    void *data;
    RwKubeWatch *watch;
    json_t *endpoint; /* the ConfigMap's data */
    RwCredential *credential;
};

static char *read_token(void *data G_GNUC_UNUSED, GError **error)
{
    return rw_file_read(TOKEN_PATH, NULL, error);
}

static void on_obtained(const char *address, const RwRpcTls *tls, void *data)
{
    const RwEnroller *enroller = data;
    enroller->handler->enrolled(address, tls, enroller->data);
}

static void on_failed(const GError *error, void *data)
{
    const RwEnroller *enroller = data;
    enroller->handler->failed(error, enroller->data);
}

void rw_enroller_begin(RwEnroller *enroller)
{
    if (*RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_ADDRESS) != '\0' &&
        *RW_TEXT_AT(enroller->endpoint, RW_ENDPOINT_AUTHORITY) != '\0')
        rw_credential_obtain(enroller->credential);
    else
        on_failed(&(GError){RW_ERROR, RW_ERROR_UNAVAILABLE,
                            "it has not put its address in the ConfigMap " RW_ENDPOINT_NAME},
                  enroller);
}

void rw_enroller_maintain(RwEnroller *enroller)
{
    rw_credential_maintain(enroller->credential);
}

static void on_endpoint(json_t *before G_GNUC_UNUSED, json_t *after, void *data)
{
    RwEnroller *enroller = data;
    json_t *endpoint = RW_AT(after, "data");
    if (endpoint == NULL || json_equal(endpoint, enroller->endpoint))
        return;
    json_decref(enroller->endpoint);
    enroller->endpoint = json_incref(endpoint);
    rw_credential_aim(enroller->credential, RW_TEXT_AT(endpoint, RW_ENDPOINT_ADDRESS),
                      RW_TEXT_AT(endpoint, RW_ENDPOINT_AUTHORITY));
    enroller->handler->moved(enroller->data);
}

RwEnroller *rw_enroller_new(RwKube *kube, const RwEnrollerHandler *handler, void *data)
{
    static const RwCredentialHandler own = {read_token, on_obtained, on_failed};
    RwEnroller *enroller = g_new(RwEnroller, 1);
    *enroller = (RwEnroller){handler, data,
                             rw_pod_watch(kube, "configmaps", RW_ENDPOINT_NAME,
                                          &(RwKubeWatchHandler){on_endpoint}, enroller),
                             .credential = rw_credential_new(&own, enroller)};
    return enroller;
}

void rw_enroller_free(RwEnroller *enroller)
{
    rw_kube_watch_free(enroller->watch);
    rw_credential_free(enroller->credential);
    json_decref(enroller->endpoint);
    g_free(enroller);
}
