#include "tools/kubectl/remote.h"

#include "common/error.h"
#include "common/tls/proof.h"
#include "coordinator/api/wire.h"

typedef struct {
    RwKubeDone done;
    void *data;
} Caller;

static const char *system_namespace(void)
{
    return g_getenv("RANKWISE_SYSTEM_NAMESPACE") ?: "rankwise";
}

/* A certificate comes first, as it does for the API server. */
static char *make_header(RwKube *kube, GError **error)
{
    const RwKubeCredentials *own = rw_kube_credentials(kube, error);
    if (own == NULL)
        return NULL;
    if (own->certificate == NULL || own->key == NULL)
        return g_strconcat(RW_PROXIED_AUTHORIZATION ": Bearer ", own->token, NULL);
    g_autofree char *proof = rw_proof_make(own->certificate, own->key, (int64_t)rw_now(), error);
    return proof ? g_strconcat(RW_PROXIED_AUTHORIZATION ": " RW_PROOF_SCHEME, proof, NULL) : NULL;
}

static GError *explain(const json_t *reply, const GError *error)
{
    if (json_is_string(RW_AT(reply, "error")))
        return g_error_new_literal(RW_ERROR, (int)json_integer_value(RW_AT(reply, "code")),
                                   RW_TEXT_AT(reply, "error"));
    if (error->code == RW_ERROR_NOT_FOUND || error->code == RW_ERROR_FORBIDDEN)
        return g_error_new(RW_ERROR, RW_ERROR_FAILED,
                           "cannot reach rankwise in namespace %s (%s); if it is installed in "
                           "another, set RANKWISE_SYSTEM_NAMESPACE",
                           system_namespace(), error->message);
    return g_error_new(RW_ERROR, error->code, "cannot reach the coordinator: %s", error->message);
}

static void on_reply(json_t *reply, const GError *cause, void *data)
{
    g_autofree Caller *caller = data;
    g_autoptr(GError) error = cause != NULL ? explain(reply, cause) : NULL;
    caller->done(error == NULL ? reply : NULL, error, caller->data);
}

void rw_remote_call(RwKube *kube, RwKubeVerb verb, const char *path, const json_t *body,
                    RwKubeDone done, void *data)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *header = make_header(kube, &error);
    if (header == NULL) {
        done(NULL, error, data);
        return;
    }
    g_autofree char *service = rw_kube_path(&(RwKubeKind){"/api/v1", "services"},
                                            system_namespace(), "https:rankwise:api");
    g_autofree char *whole = g_strconcat(service, "/proxy", path, NULL);
    rw_kube_call_with_header(kube, verb, whole, header, body, on_reply,
                             g_memdup2(&(Caller){done, data}, sizeof(Caller)));
}

GBytes *rw_remote_call_packed(RwKube *kube, const char *method, GBytes *request, GError **error)
{
    g_autofree char *path = g_strconcat(RW_PACKED_ROUTE, method, NULL);
    g_autoptr(json_t) body = rw_wire_wrap(request);
    RwKubeOutcome outcome = {0};
    rw_remote_call(kube, RW_KUBE_CREATE, path, body, rw_kube_keep_outcome, &outcome);
    g_autoptr(json_t) reply = rw_kube_await(&outcome, error);
    return reply != NULL ? rw_wire_unwrap(reply) : NULL;
}
