#include "coordinator/kube/seal.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "common/error.h"
#include "coordinator/kube/names.h"

#define NAME "rankwise-seal"

static json_t *make_secret(RwKube *kube, GError **error)
{
    guchar random[32];
    if (RAND_bytes(random, sizeof random) != 1)
        g_error("cannot make a key");
    g_autofree char *key = g_base64_encode(random, sizeof random);
    g_autofree char *path = rw_kube_path(RW_SECRETS, rw_kube_namespace(kube), NULL);
    g_autoptr(json_t) secret =
        json_pack("{s{ss} s{ss}}", "metadata", "name", NAME, "data", "key", key);
    return rw_kube_call_sync(kube, RW_KUBE_CREATE, path, secret, error);
}

char *rw_seal_fetch_key(RwKube *kube, GError **error)
{
    g_autofree char *path = rw_kube_path(RW_SECRETS, rw_kube_namespace(kube), NAME);
    g_autoptr(json_t) secret =
        rw_kube_call_sync(kube, RW_KUBE_GET, path, NULL, NULL) ?: make_secret(kube, error);
    if (*RW_TEXT_AT(secret, "data", "key") != '\0')
        return g_strdup(RW_TEXT_AT(secret, "data", "key"));
    if (secret != NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "it has no key; delete it");
    g_prefix_error(error, "the Secret " NAME ": ");
    return NULL;
}

char *rw_seal(const char *key, const char *subject, const char *text)
{
    g_autofree char *both = g_strconcat(subject, "\n", text, NULL);
    g_autofree char *mark =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), both, -1);
    return g_strconcat(text, ".", mark, NULL);
}

char *rw_unseal(const char *key, const char *subject, const char *sealed)
{
    g_autofree char *text = g_strndup(sealed, (strrchr(sealed, '.') ?: sealed) - sealed);
    g_autofree char *right = rw_seal(key, subject, text);
    size_t length = strlen(right);
    return strlen(sealed) == length && CRYPTO_memcmp(sealed, right, length) == 0
               ? g_steal_pointer(&text)
               : NULL;
}
