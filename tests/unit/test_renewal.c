/* Certificates and tokens outlive their lifetimes with no restart. The lifetimes are the real ones,
 * and the test moves the calendar. */
#include <time.h>

#include "coordinator/kube/identity/trust.h"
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

/* As an agent does before each connection. `later` is how long it then takes to connect. */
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
    g_test_add_func("/renewal/service-account-token", test_service_account_token);
    rw_rpc_start();
    int status = g_test_run();
    rw_rpc_stop();
    return status;
}
