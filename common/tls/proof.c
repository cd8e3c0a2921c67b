/* A proof is TIME.CERTIFICATES.SIGNATURE, the last two in base64. */
#include "common/tls/proof.h"

#include <openssl/err.h>

#include "common/error.h"

/* Keeps the signature from meaning anything in another protocol. */
#define STATEMENT "rankwise caller proof, version 1: %s.%s"

enum {
    LIFE_SECONDS = 300
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE, X509_STORE_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE_CTX, X509_STORE_CTX_free)

static char *sign(EVP_PKEY *key, const char *statement)
{
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    size_t size = (size_t)EVP_PKEY_get_size(key);
    g_autofree guchar *signature = g_malloc(size);
    if (EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
        EVP_DigestSign(context, signature, &size, (const guchar *)statement, strlen(statement)) ==
            1)
        return g_base64_encode(signature, size);
    return NULL;
}

/* Written afresh, since the file that they came from may hold the key too. */
static char *encode_certificates(const char *pem)
{
    g_autoptr(GPtrArray) chain = rw_pem_read_certificates(pem);
    g_autoptr(GString) text = g_string_new(NULL);
    RW_EACH (X509, certificate, chain) {
        g_autofree char *one = rw_pem_of_certificate(certificate);
        g_string_append(text, one);
    }
    return g_base64_encode((const guchar *)text->str, text->len);
}

char *rw_proof_make(const char *certificates, const char *key, int64_t now, GError **error)
{
    g_autoptr(EVP_PKEY) private = rw_pem_read_private_key(key);
    g_autofree char *time = g_strdup_printf("%" G_GINT64_FORMAT, now);
    g_autofree char *chain = encode_certificates(certificates);
    g_autofree char *statement = g_strdup_printf(STATEMENT, time, chain);
    g_autofree char *signature = private != NULL ? sign(private, statement) : NULL;
    if (signature != NULL)
        return g_strjoin(".", time, chain, signature, NULL);
    g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "cannot sign with the client's key");
    return NULL;
}

static bool check_signature(X509 *holder, char **parts, GError **error)
{
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    g_autofree char *statement = g_strdup_printf(STATEMENT, parts[0], parts[1]);
    gsize size;
    g_autofree guchar *signature = g_base64_decode(parts[2], &size);
    return (EVP_DigestVerifyInit(context, NULL, NULL, NULL, X509_get0_pubkey(holder)) == 1 &&
            EVP_DigestVerify(context, signature, size, (guchar *)statement, strlen(statement)) ==
                1) ||
           rw_fail(error, RW_ERROR_UNAUTHENTICATED,
                   "the proof is not signed by the certificate's key");
}

static bool check_chain(const GPtrArray *chain, const char *authorities, int64_t now,
                        GError **error)
{
    g_autoptr(GPtrArray) trusted = rw_pem_read_certificates(authorities);
    g_autoptr(X509_STORE) store = X509_STORE_new();
    RW_EACH (X509, authority, trusted)
        X509_STORE_add_cert(store, authority);
    STACK_OF(X509) *others = sk_X509_new_null();
    RW_EACH (X509, certificate, chain)
        sk_X509_push(others, certificate);

    g_autoptr(X509_STORE_CTX) context = X509_STORE_CTX_new();
    X509_STORE_CTX_init(context, store, chain->pdata[0], others);
    X509_STORE_CTX_set_purpose(context, X509_PURPOSE_SSL_CLIENT);
    /* A cluster's authority may itself be an intermediate one. */
    X509_STORE_CTX_set_flags(context, X509_V_FLAG_PARTIAL_CHAIN);
    X509_STORE_CTX_set_time(context, 0, (time_t)now);
    bool valid = X509_verify_cert(context) == 1;
    sk_X509_free(others);
    return valid ||
           rw_fail(error, RW_ERROR_UNAUTHENTICATED, "the client certificate is refused: %s",
                   X509_verify_cert_error_string(X509_STORE_CTX_get_error(context)));
}

static bool check_time(const char *text, int64_t now, GError **error)
{
    return g_ascii_string_to_signed(text, 10, now - LIFE_SECONDS, now + LIFE_SECONDS, NULL, NULL) ||
           rw_fail(error, RW_ERROR_UNAUTHENTICATED,
                   "the proof is stale, or your clock is over %d minutes from the cluster's",
                   LIFE_SECONDS / 60);
}

X509 *rw_proof_check(const char *proof, const char *authorities, int64_t now, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(proof, ".", 3);
    g_autofree char *pem = rw_base64_text(g_strv_length(parts) == 3 ? parts[1] : "");
    g_autoptr(GPtrArray) chain = rw_pem_read_certificates(pem);
    if (chain->len == 0) {
        g_set_error(error, RW_ERROR, RW_ERROR_UNAUTHENTICATED, "the proof has no certificate");
        return NULL;
    }
    bool valid = check_time(parts[0], now, error) && check_chain(chain, authorities, now, error) &&
                 check_signature(chain->pdata[0], parts, error);
    ERR_clear_error();
    return valid ? g_ptr_array_steal_index(chain, 0) : NULL;
}
