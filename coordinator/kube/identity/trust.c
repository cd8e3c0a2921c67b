#include "coordinator/kube/identity/trust.h"

#include "common/error.h"
#include "common/kube/pod.h"

#define SECRET_NAME "rankwise-authority"

enum {
    SERVER_LIFE_SECONDS = 24 * 3600,
    /* Also how soon a failed write is tried again. */
    CHECK_SECONDS = 5,
};

struct RwTrust {
    RwKube *kube;
    char *address;
    void (*renewed)(void *data);
    void *data;
    RwKubeWatch *secret, *endpoint;
    guint timer;

    RwAuthority *authority;
    char *authority_pem, *certificate, *key;
    double issue_time;
    bool storing;   /* the Secret should take our authority */
    bool published; /* the endpoint has had our address and authority */
    bool writing;
};

static void certify_server(RwTrust *trust)
{
    g_autoptr(EVP_PKEY) key = rw_key_new();
    rw_take_string(&trust->key, rw_pem_of_private_key(key));
    rw_take_string(&trust->certificate,
                   rw_authority_certify_server(trust->authority, RW_RPC_SERVER_NAME, key,
                                               SERVER_LIFE_SECONDS));
    rw_take_string(&trust->authority_pem, rw_pem_of_certificate(trust->authority->certificate));
    trust->issue_time = rw_now();
}

static void renew(RwTrust *trust)
{
    certify_server(trust);
    trust->renewed(trust->data);
}

static void adopt(RwTrust *trust, RwAuthority *authority)
{
    rw_authority_free(trust->authority);
    trust->authority = authority;
    trust->published = false;
    renew(trust);
}

static void reconcile(RwTrust *trust);

static void on_written(json_t *reply, const GError *error, void *data)
{
    RwTrust *trust = data;
    trust->writing = false;
    if (error != NULL) {
        g_warning("cannot tell agents how to connect: %s", error->message);
        return;
    }
    if (g_str_equal(RW_TEXT_AT(reply, "kind"), "Secret"))
        trust->storing = false;
    else
        trust->published =
            g_str_equal(RW_TEXT_AT(reply, "data", RW_ENDPOINT_AUTHORITY), trust->authority_pem);
    reconcile(trust);
}

/* Takes the change. */
static void patch(RwTrust *trust, const char *plural, const char *name, json_t *change)
{
    g_autofree char *path =
        rw_kube_path(&(RwKubeKind){"/api/v1", plural}, rw_kube_namespace(trust->kube), name);
    trust->writing = true;
    rw_kube_call(trust->kube, RW_KUBE_MERGE_PATCH, path, change, on_written, trust);
    json_decref(change);
}

/* With the version that we saw, so that of two coordinators only one succeeds. */
static void store(RwTrust *trust, const json_t *secret)
{
    g_autofree char *key = rw_pem_of_private_key(trust->authority->key);
    patch(trust, "secrets", SECRET_NAME,
          json_pack("{s{ss} s{ss ss}}", "metadata", "resourceVersion",
                    RW_TEXT_AT(secret, "metadata", "resourceVersion"), "stringData", "tls.crt",
                    trust->authority_pem, "tls.key", key));
}

static void reconcile(RwTrust *trust)
{
    if (trust->writing || !rw_kube_watch_is_synced(trust->secret))
        return;
    json_t *secret = rw_kube_watch_get(trust->secret, rw_kube_namespace(trust->kube), SECRET_NAME);
    if (trust->storing && secret != NULL)
        store(trust, secret);
    else if (!trust->published)
        patch(trust, "configmaps", RW_ENDPOINT_NAME,
              json_pack("{s{ss ss}}", "data", RW_ENDPOINT_ADDRESS, trust->address,
                        RW_ENDPOINT_AUTHORITY, trust->authority_pem));
}

static void replace_authority(RwTrust *trust)
{
    g_message("making a new certificate authority");
    adopt(trust, rw_authority_new());
    trust->storing = true;
}

static void read_secret(RwTrust *trust, const json_t *secret)
{
    g_autofree char *certificate = rw_base64_text(RW_TEXT_AT(secret, "data", "tls.crt"));
    g_autofree char *key = rw_base64_text(RW_TEXT_AT(secret, "data", "tls.key"));
    g_autoptr(GError) error = NULL;
    g_autoptr(RwAuthority) stored = rw_authority_read(certificate, key, &error);
    trust->storing = false;
    if (stored == NULL && *certificate != '\0')
        g_warning("Secret " SECRET_NAME ": %s", error->message);
    if (stored == NULL || rw_authority_is_expiring(stored))
        replace_authority(trust);
    else if (X509_cmp(stored->certificate, trust->authority->certificate) != 0)
        adopt(trust, g_steal_pointer(&stored));
}

static void on_secret(json_t *before G_GNUC_UNUSED, json_t *secret, void *trust)
{
    if (secret != NULL)
        read_secret(trust, secret);
    reconcile(trust);
}

static void on_synced(void *trust)
{
    reconcile(trust);
}

/* Another coordinator's address is left alone: it is that of our successor. */
static void on_endpoint(json_t *before, json_t *endpoint, void *data)
{
    RwTrust *trust = data;
    if (RW_AT(before, "data") != NULL && RW_AT(endpoint, "data") == NULL)
        trust->published = false;
    reconcile(trust);
}

static gboolean on_timer(gpointer data)
{
    RwTrust *trust = data;
    if (rw_authority_is_expiring(trust->authority))
        replace_authority(trust);
    else if (ABS(rw_now() - trust->issue_time) > SERVER_LIFE_SECONDS / 2.0) /* clocks go back too */
        renew(trust);
    reconcile(trust);
    return G_SOURCE_CONTINUE;
}

RwTrust *rw_trust_new(RwKube *kube, const char *address, void (*renewed)(void *data), void *data)
{
    RwTrust *trust = g_new(RwTrust, 1);
    *trust = (RwTrust){
        kube,
        g_strdup(address),
        renewed,
        data,
        rw_pod_watch(kube, "secrets", SECRET_NAME, &(RwKubeWatchHandler){on_secret, on_synced},
                     trust),
        rw_pod_watch(kube, "configmaps", RW_ENDPOINT_NAME, &(RwKubeWatchHandler){on_endpoint},
                     trust),
        g_timeout_add_seconds(CHECK_SECONDS, on_timer, trust),
        rw_authority_new(),
    };
    certify_server(trust);
    return trust;
}

void rw_trust_free(RwTrust *trust)
{
    rw_kube_cancel(trust->kube, trust);
    rw_kube_watch_free(trust->secret);
    rw_kube_watch_free(trust->endpoint);
    g_source_remove(trust->timer);
    rw_authority_free(trust->authority);
    g_free(trust->authority_pem);
    g_free(trust->certificate);
    g_free(trust->key);
    g_free(trust->address);
    g_free(trust);
}

const RwAuthority *rw_trust_authority(const RwTrust *trust)
{
    return trust->authority;
}

RwRpcTls rw_trust_tls(const RwTrust *trust)
{
    return (RwRpcTls){trust->authority_pem, trust->certificate, trust->key};
}

const bool *rw_trust_published(const RwTrust *trust)
{
    return &trust->published;
}
