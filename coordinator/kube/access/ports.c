#include "coordinator/kube/access/ports.h"

#include "common/kube/pod.h"
#include "coordinator/api/transports.h"

enum {
    REST_PORT = 8443,
    GRPC_PORT = 8444,
    /* As long as an authority. The key never leaves this process. */
    CERTIFICATE_SECONDS = 3650 * 24 * 3600,
};

struct RwPorts {
    RwGuard *guard;
    RwGate *gate;
    const char *space;
    X509 *issuer;
    char *authority, *certificate, *key;
    RwRestApi *rest;
    RwGrpcApi *grpc;
};

static RwRpcTls certify(RwPorts *ports)
{
    const RwAuthority *authority = rw_gate_authority(ports->gate);
    g_autoptr(EVP_PKEY) key = rw_key_new();
    g_autofree char *names =
        g_strdup_printf("rankwise.%s.svc rankwise.%s", ports->space, ports->space);
    X509_free(ports->issuer);
    ports->issuer = X509_dup(authority->certificate);
    rw_take_string(&ports->authority, rw_pem_of_certificate(authority->certificate));
    rw_take_string(&ports->key, rw_pem_of_private_key(key));
    rw_take_string(&ports->certificate,
                   rw_authority_certify_server(authority, names, key, CERTIFICATE_SECONDS));
    return (RwRpcTls){ports->authority, ports->certificate, ports->key};
}

static bool serve_rest(RwPorts *ports, GError **error)
{
    int listener = rw_pod_listen(REST_PORT, error);
    if (listener >= 0)
        ports->rest =
            rw_rest_api_new_guarded(ports->guard, listener, ports->certificate, ports->key, error);
    return ports->rest != NULL;
}

/* The HTTP server can take another certificate only by starting again. */
static void follow_authority(void *data)
{
    RwPorts *ports = data;
    g_autoptr(GError) error = NULL;
    if (ports->rest != NULL &&
        X509_cmp(ports->issuer, rw_gate_authority(ports->gate)->certificate) == 0)
        return;
    g_clear_pointer(&ports->rest, rw_rest_api_free);
    RwRpcTls tls = certify(ports);
    rw_grpc_api_renew(ports->grpc, &tls);
    if (!serve_rest(ports, &error))
        g_warning("%s", error->message);
}

RwPorts *rw_ports_open(RwGuard *guard, RwGate *gate, const char *space, GError **error)
{
    g_autoptr(RwPorts) ports = g_new(RwPorts, 1);
    *ports = (RwPorts){guard, gate, space};
    g_autofree char *address = rw_pod_address(GRPC_PORT);
    RwRpcTls tls = certify(ports);
    ports->grpc = rw_grpc_api_new_guarded(guard, address, &tls, error);
    if (ports->grpc == NULL || !serve_rest(ports, error))
        return NULL;
    rw_gate_observe(gate, follow_authority, ports);
    return g_steal_pointer(&ports);
}

void rw_ports_close(RwPorts *ports)
{
    rw_gate_observe(ports->gate, NULL, NULL);
    g_clear_pointer(&ports->rest, rw_rest_api_free);
    g_clear_pointer(&ports->grpc, rw_grpc_api_free);
    X509_free(ports->issuer);
    g_free(ports->authority);
    g_free(ports->certificate);
    g_free(ports->key);
    g_free(ports);
}
