/* Certificates and tokens outlive their lifetimes with no restart. The lifetimes are the real ones,
 * and the test moves the calendar. */
#include <time.h>

#include "agent/dial/credential.h"
#include "common/error.h"
#include "coordinator/kube/identity/trust.h"
#include "rankwise/v1/identity.pb-c.h"
#include "tests/unit/support/api_server.h"
#include "tests/unit/support/tls.h"

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
};

static _Atomic gint64 seconds_ahead;

/* These three stand in for GLib's and the C library's, which OpenSSL asks. */
gint64 g_get_real_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec + seconds_ahead) * G_USEC_PER_SEC + now.tv_nsec / 1000;
}

time_t time(time_t *timer)
{
    time_t now = g_get_real_time() / G_USEC_PER_SEC;
    return timer != NULL ? *timer = now : now;
}

guint g_timeout_add_seconds(guint interval, GSourceFunc function, gpointer data)
{
    return g_timeout_add(interval, function, data);
}

typedef struct {
    RwTrust *trust;
    RwRpcServer *server;
    bool renewed;
} Gate;

static void on_renewed(void *data)
{
    Gate *gate = data;
    RwRpcTls tls = rw_trust_tls(gate->trust);
    rw_rpc_server_renew(gate->server, &tls);
    gate->renewed = true;
}

static void await_renewal(Gate *gate, gint64 seconds)
{
    seconds_ahead += seconds;
    for (gate->renewed = false; !gate->renewed;)
        g_main_context_iteration(NULL, TRUE);
}

/* `later` is how long after its enrolment the node connects. */
static void assert_enrolled_node_is(Gate *gate, int later, const char *expected)
{
    g_autoptr(EVP_PKEY) key = rw_key_new();
    g_autofree char *secret = rw_pem_of_private_key(key);
    g_autofree char *certificate =
        rw_authority_certify_client(rw_trust_authority(gate->trust), "node1", key, 300);
    seconds_ahead += later;
    test_assert_known_as(gate->server,
                         &(RwRpcTls){rw_trust_tls(gate->trust).authority, certificate, secret},
                         expected);
}

static void test_certificates(void)
{
    ApiServer api;
    api_server_start(&api);
    g_autoptr(RwKube) kube = api_server_connect(&api, "{}");
    Gate gate = {0};
    gate.trust = rw_trust_new(kube, "here", on_renewed, &gate);
    RwRpcTls tls = rw_trust_tls(gate.trust);
    gate.server = rw_rpc_server_new_tls("127.0.0.1:0", &tls, test_say_who, NULL, NULL);
    g_autofree char *authority = g_strdup(tls.authority);
    assert_enrolled_node_is(&gate, 0, "node1");
    assert_enrolled_node_is(&gate, HOUR, "no connection");

    for (const int *jump = (int[]){13 * HOUR, 13 * HOUR, 90 * DAY, -30 * DAY, 0}; *jump; jump++) {
        await_renewal(&gate, *jump);
        assert_enrolled_node_is(&gate, 0, "node1");
    }
    g_assert_cmpstr(rw_trust_tls(gate.trust).authority, ==, authority);

    await_renewal(&gate, 3570LL * DAY);
    g_assert_cmpstr(rw_trust_tls(gate.trust).authority, !=, authority);
    await_renewal(&gate, 60 * DAY);
    assert_enrolled_node_is(&gate, 0, "node1");

    rw_rpc_server_free(gate.server);
    rw_trust_free(gate.trust);
    api_server_stop(&api);
}

/* An agent, and a coordinator that certifies whoever asks unless it `refuses`. */
typedef struct {
    RwAuthority *authority;
    RwRpcServer *server;
    RwCredential *credential;
    bool refuses, answered;
    int tokens;
    char *certificate; /* the last that was obtained; NULL after a failure */
} Pairing;

static void certify(RwStream *stream, const void *message, void *data)
{
    const Pairing *pairing = data;
    g_autoptr(EVP_PKEY) key = rw_pem_read_public_key(((Rw__EnrolRequest *)message)->public_key);
    rw_auto Rw__EnrolReply *reply = RW_NEW(enrol_reply);
    rw_take_string(&reply->certificate, rw_authority_certify_client(pairing->authority, "node1",
                                                                    key, RW_ENROLMENT_SECONDS));
    rw_stream_send(stream, reply);
    rw_stream_finish(stream, pairing->refuses ? &(GError){RW_ERROR, RW_ERROR_REFUSED, "no"} : NULL);
}

static void ignore_close(RwStream *stream G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED,
                         void *data G_GNUC_UNUSED)
{
}

static void on_enrolment(RwStream *stream, const char *method G_GNUC_UNUSED, void *pairing)
{
    static const RwStreamHandler handler = {certify, ignore_close};
    rw_stream_accept(stream, &rw__enrol_request__descriptor, &handler, pairing);
}

static void aim(Pairing *pairing)
{
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", rw_rpc_server_port(pairing->server));
    g_autofree char *authority = rw_pem_of_certificate(pairing->authority->certificate);
    rw_credential_aim(pairing->credential, address, authority);
}

static void restart_coordinator(Pairing *pairing)
{
    g_autoptr(EVP_PKEY) key = rw_key_new();
    g_autofree char *secret = rw_pem_of_private_key(key);
    g_autofree char *authority = rw_pem_of_certificate(pairing->authority->certificate);
    g_autofree char *certificate =
        rw_authority_certify_server(pairing->authority, RW_RPC_SERVER_NAME, key, 30L * DAY);
    g_clear_pointer(&pairing->server, rw_rpc_server_free);
    pairing->server = rw_rpc_server_new_tls(
        "127.0.0.1:0", &(RwRpcTls){authority, certificate, secret}, on_enrolment, pairing, NULL);
    aim(pairing);
}

static char *count_token(void *pairing, GError **error G_GNUC_UNUSED)
{
    return g_strdup_printf("token %d", ++((Pairing *)pairing)->tokens);
}

static void on_obtained(const char *address G_GNUC_UNUSED, const RwRpcTls *tls, void *data)
{
    Pairing *pairing = data;
    pairing->answered = true;
    rw_set_string(&pairing->certificate, tls->certificate);
}

static void on_failed(const GError *error G_GNUC_UNUSED, void *data)
{
    Pairing *pairing = data;
    pairing->answered = true;
    g_clear_pointer(&pairing->certificate, g_free);
}

typedef enum {
    SAME,
    NEW,
    NONE
} Obtained;

static Obtained obtain(Pairing *pairing)
{
    g_autofree char *before = g_strdup(pairing->certificate);
    pairing->answered = false;
    rw_credential_obtain(pairing->credential);
    while (!pairing->answered)
        g_main_context_iteration(NULL, TRUE);
    if (pairing->certificate == NULL)
        return NONE;
    return g_strcmp0(before, pairing->certificate) == 0 ? SAME : NEW;
}

/* Stays connected for this long, and returns the tokens that it showed meanwhile. */
static int stay(Pairing *pairing, int seconds)
{
    int before = pairing->tokens;
    seconds_ahead += seconds;
    rw_credential_maintain(pairing->credential);
    return pairing->tokens - before;
}

static void test_an_agent_keeps_its_certificate(void)
{
    static const RwCredentialHandler handler = {count_token, on_obtained, on_failed};
    Pairing pairing = {rw_authority_new(), NULL, rw_credential_new(&handler, &pairing)};
    restart_coordinator(&pairing);
    g_assert_cmpint(obtain(&pairing), ==, NEW);
    g_assert_cmpint(stay(&pairing, 5 * HOUR), ==, 0);

    restart_coordinator(&pairing);
    for (const Obtained *each = (Obtained[]){SAME, SAME, SAME, NEW, SAME, NONE}; *each != NONE;
         each++)
        g_assert_cmpint(obtain(&pairing), ==, *each);

    /* The renewal goes on while the old certificate serves. */
    g_assert_cmpint(stay(&pairing, 13 * HOUR), ==, 1);
    g_assert_cmpint(obtain(&pairing), ==, SAME);
    while (stay(&pairing, 0) == 0 && obtain(&pairing) == SAME)
        g_main_context_iteration(NULL, TRUE);
    g_assert_cmpint(pairing.tokens, ==, 3);

    pairing.refuses = true;
    g_assert_cmpint(stay(&pairing, 25 * HOUR), ==, 1);
    g_assert_cmpint(obtain(&pairing), ==, NONE);
    g_assert_cmpint(stay(&pairing, 60), ==, 0);
    pairing.refuses = false;
    g_assert_cmpint(stay(&pairing, HOUR), ==, 1);
    g_assert_cmpint(obtain(&pairing), ==, NEW);

    rw_authority_free(pairing.authority);
    pairing.authority = rw_authority_new();
    restart_coordinator(&pairing);
    g_assert_cmpint(obtain(&pairing), ==, NEW);

    rw_credential_free(pairing.credential);
    rw_rpc_server_free(pairing.server);
    rw_authority_free(pairing.authority);
    g_free(pairing.certificate);
}

static void on_reply(json_t *reply G_GNUC_UNUSED, const GError *error, void *answered)
{
    g_assert_no_error((GError *)error);
    *(bool *)answered = true;
}

static void test_service_account_token(void)
{
    ApiServer api;
    api_server_start(&api);
    api_server_write(&api, "token", "first");
    g_autoptr(RwKube) kube = api_server_connect(&api, "{tokenFile: token}");
    api_server_write(&api, "token", "second");
    seconds_ahead += 120; /* the least that the kubelet leaves of the old one's life */

    bool answered = false;
    rw_kube_call(kube, RW_KUBE_GET, "/a", NULL, on_reply, &answered);
    api_reply(api_server_expect(&api, "*Bearer second*"), 200, "{}");
    while (!answered)
        g_main_context_iteration(NULL, TRUE);
    api_server_stop(&api);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/renewal/certificates", test_certificates);
    g_test_add_func("/renewal/agent", test_an_agent_keeps_its_certificate);
    g_test_add_func("/renewal/service-account-token", test_service_account_token);
    rw_rpc_start();
    int status = g_test_run();
    rw_rpc_stop();
    return status;
}
