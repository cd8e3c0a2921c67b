#include "coordinator/kube/identity/gate.h"

#include "common/error.h"
#include "common/http/probes.h"
#include "common/kube/pod.h"
#include "coordinator/kube/identity/review.h"
#include "coordinator/kube/identity/trust.h"
#include "rankwise/v1/identity.pb-c.h"

#define AUDIENCE "rankwise"
#define AGENT_ACCOUNT "system:serviceaccount:%s:rankwise-agent"
#define NODE_CLAIM "authentication.kubernetes.io/node-name"

enum {
    PORT = 7443
};

struct RwGate {
    RwKube *kube;
    RwRpcCalled called;
    void *data;
    RwTrust *trust;
    RwRpcServer *server;
    RwHttp *probes;
    void (*renewed)(void *data);
    void *renewed_data;
};

typedef struct {
    RwGate *gate;
    RwStream *stream;
    EVP_PKEY *key;
} Enrolment;

static const char *node_of(const RwGate *gate, const json_t *user, GError **error)
{
    g_autofree char *account = g_strdup_printf(AGENT_ACCOUNT, rw_kube_namespace(gate->kube));
    const char *node = json_string_value(json_array_get(RW_AT(user, "extra", NODE_CLAIM), 0));
    if (node != NULL && g_str_equal(RW_TEXT_AT(user, "username"), account))
        return node;
    g_set_error(error, RW_ERROR, RW_ERROR_FORBIDDEN, "the token must be %s's, and bound to a node",
                account);
    return NULL;
}

static void on_reviewed(json_t *review, const GError *cause, void *data)
{
    Enrolment *enrolment = data;
    g_autoptr(GError) error = NULL;
    const json_t *user = rw_token_review_user(review, cause, &error);
    const char *node = user != NULL ? node_of(enrolment->gate, user, &error) : NULL;
    if (node != NULL) {
        rw_auto Rw__EnrolReply *reply = RW_NEW(enrol_reply);
        rw_take_string(&reply->certificate,
                       rw_authority_certify_client(rw_trust_authority(enrolment->gate->trust), node,
                                                   enrolment->key, RW_ENROLMENT_SECONDS));
        rw_stream_send(enrolment->stream, reply);
    }
    rw_stream_finish(enrolment->stream, error);
}

static void on_request(RwStream *stream, const void *message, void *data)
{
    const Rw__EnrolRequest *request = message;
    Enrolment *enrolment = data;
    if (enrolment->key != NULL)
        return;
    enrolment->key = rw_pem_read_public_key(request->public_key);
    if (enrolment->key == NULL)
        rw_stream_finish(stream, &(GError){RW_ERROR, RW_ERROR_INVALID, "public_key: not PEM"});
    else
        rw_token_review(enrolment->gate->kube, request->token, AUDIENCE, on_reviewed, enrolment);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED, void *data)
{
    g_autofree Enrolment *enrolment = data;
    rw_kube_cancel(enrolment->gate->kube, enrolment);
    EVP_PKEY_free(enrolment->key);
}

static void on_call(RwStream *stream, const char *method, void *data)
{
    static const RwStreamHandler handler = {on_request, on_closed};
    RwGate *gate = data;
    g_autofree char *node = rw_stream_peer(stream);
    if (g_str_equal(method, RW_ENROL_METHOD))
        rw_stream_accept(stream, &rw__enrol_request__descriptor, &handler,
                         g_memdup2(&(Enrolment){gate, stream}, sizeof(Enrolment)));
    else if (node != NULL)
        gate->called(stream, method, gate->data);
    else
        rw_stream_finish(stream, &(GError){RW_ERROR, RW_ERROR_UNAUTHENTICATED,
                                           "this call needs a certificate; enrol first"});
}

static void on_renewed(void *data)
{
    RwGate *gate = data;
    RwRpcTls tls = rw_trust_tls(gate->trust);
    rw_rpc_server_renew(gate->server, &tls);
    if (gate->renewed != NULL)
        gate->renewed(gate->renewed_data);
}

RwGate *rw_gate_new(RwKube *kube, RwRpcCalled called, void *data, GError **error)
{
    g_autofree char *address = rw_pod_address(PORT);
    g_autoptr(RwGate) gate = g_new(RwGate, 1);
    *gate = (RwGate){kube, called, data, rw_trust_new(kube, address, on_renewed, gate)};
    RwRpcTls tls = rw_trust_tls(gate->trust);
    gate->server = rw_rpc_server_new_tls(address, &tls, on_call, gate, error);
    if (gate->server != NULL)
        gate->probes = rw_probes_new(rw_trust_published(gate->trust), error);
    return gate->probes != NULL ? g_steal_pointer(&gate) : NULL;
}

void rw_gate_free(RwGate *gate)
{
    g_clear_pointer(&gate->probes, rw_http_free);
    if (gate->server != NULL)
        rw_rpc_server_free(gate->server);
    rw_trust_free(gate->trust);
    g_free(gate);
}

const RwAuthority *rw_gate_authority(const RwGate *gate)
{
    return rw_trust_authority(gate->trust);
}

void rw_gate_observe(RwGate *gate, void (*renewed)(void *data), void *data)
{
    gate->renewed = renewed;
    gate->renewed_data = data;
}
