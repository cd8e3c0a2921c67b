#include "coordinator/kube/identity/authority.h"

#include <openssl/err.h>
#include <openssl/rand.h>

#include "common/error.h"

enum {
    DAY = 24 * 3600,
    LIFE_SECONDS = 3650 * DAY,
    MARGIN_SECONDS = 30 * DAY,
    /* For a peer whose clock is behind. */
    BACKDATE_SECONDS = DAY,
};

static X509 *draft(const char *title, EVP_PKEY *key, long seconds)
{
    X509 *certificate = X509_new();
    uint64_t serial;
    RAND_bytes((unsigned char *)&serial, sizeof serial);
    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1);
    X509_gmtime_adj(X509_getm_notBefore(certificate), -BACKDATE_SECONDS);
    X509_gmtime_adj(X509_getm_notAfter(certificate), seconds);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               (const unsigned char *)title, -1, -1, 0);
    X509_set_pubkey(certificate, key);
    return certificate;
}

static void extend(X509 *issuer, X509 *certificate, int kind, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
}

/* Strict clients, such as Python's, insist on the identifiers. */
static void sign(const RwAuthority *authority, X509 *certificate)
{
    extend(authority->certificate, certificate, NID_subject_key_identifier, "hash");
    if (certificate != authority->certificate)
        extend(authority->certificate, certificate, NID_authority_key_identifier, "keyid,issuer");
    X509_set_issuer_name(certificate, X509_get_subject_name(authority->certificate));
    X509_sign(certificate, authority->key, EVP_sha256());
}

RwAuthority *rw_authority_new(void)
{
    RwAuthority *authority = g_new(RwAuthority, 1);
    authority->key = rw_key_new();
    authority->certificate = draft("rankwise authority", authority->key, LIFE_SECONDS);
    extend(NULL, authority->certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    extend(NULL, authority->certificate, NID_key_usage, "critical,keyCertSign");
    sign(authority, authority->certificate);
    return authority;
}

RwAuthority *rw_authority_read(const char *certificate, const char *key, GError **error)
{
    g_autoptr(GPtrArray) certificates = rw_pem_read_certificates(certificate);
    g_autoptr(RwAuthority) authority = g_new(RwAuthority, 1);
    *authority = (RwAuthority){rw_pem_read_private_key(key),
                               certificates->len ? g_ptr_array_steal_index(certificates, 0) : NULL};
    if (authority->key != NULL && authority->certificate != NULL &&
        X509_check_ca(authority->certificate) &&
        X509_check_private_key(authority->certificate, authority->key))
        return g_steal_pointer(&authority);
    ERR_clear_error();
    g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "not an authority's certificate and its key");
    return NULL;
}

void rw_authority_free(RwAuthority *authority)
{
    EVP_PKEY_free(authority->key);
    X509_free(authority->certificate);
    g_free(authority);
}

bool rw_authority_is_expiring(const RwAuthority *authority)
{
    time_t soon = time(NULL) + MARGIN_SECONDS;
    return X509_cmp_time(X509_get0_notAfter(authority->certificate), &soon) <= 0;
}

/* The name is an alternative one, since a node's may be too long for a common name. */
static char *certify(const RwAuthority *authority, const char *purpose, const char *const *names,
                     EVP_PKEY *key, long seconds)
{
    g_autoptr(X509) certificate = draft("rankwise", key, seconds);
    g_autofree char *list = g_strjoinv(",DNS:", (char **)names);
    g_autofree char *alternative = g_strconcat("DNS:", list, NULL);
    extend(NULL, certificate, NID_basic_constraints, "critical,CA:FALSE");
    extend(NULL, certificate, NID_ext_key_usage, purpose);
    extend(NULL, certificate, NID_subject_alt_name, alternative);
    sign(authority, certificate);
    return rw_pem_of_certificate(certificate);
}

char *rw_authority_certify_server(const RwAuthority *authority, const char *names, EVP_PKEY *key,
                                  long seconds)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    return certify(authority, "serverAuth", (const char *const *)list, key, seconds);
}

char *rw_authority_certify_client(const RwAuthority *authority, const char *name, EVP_PKEY *key,
                                  long seconds)
{
    return certify(authority, "clientAuth", (const char *[]){name, NULL}, key, seconds);
}
