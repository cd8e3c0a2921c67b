#include "coordinator/kube/sshkey.h"

#include <openssl/core_names.h>
#include <openssl/pem.h>

#define KEY_TYPE "ecdsa-sha2-nistp521"

static json_t *to_base64(const void *data, size_t size)
{
    g_autofree char *text = g_base64_encode(data, size);
    return json_string(text);
}

/* In the "EC PRIVATE KEY" form, which every OpenSSH reads. */
static json_t *private_part(const EVP_PKEY *key)
{
    BIO *memory = BIO_new(BIO_s_mem());
    char *text;
    PEM_write_bio_PrivateKey_traditional(memory, key, NULL, NULL, 0, NULL, NULL);
    long size = BIO_get_mem_data(memory, &text);
    json_t *part = to_base64(text, (size_t)size);
    BIO_free(memory);
    return part;
}

static void add_field(GByteArray *wire, const void *data, size_t size)
{
    guint32 length = GUINT32_TO_BE(size);
    g_byte_array_append(wire, (const guint8 *)&length, sizeof length);
    g_byte_array_append(wire, data, (guint)size);
}

/* RFC 5656, section 3.1. */
static json_t *public_part(const EVP_PKEY *key)
{
    unsigned char point[1 + 2 * 66];
    size_t size = 0;
    EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_PUB_KEY, point, sizeof point, &size);
    g_autoptr(GByteArray) wire = g_byte_array_new();
    add_field(wire, KEY_TYPE, strlen(KEY_TYPE));
    add_field(wire, "nistp521", strlen("nistp521"));
    add_field(wire, point, size);
    g_autofree char *encoded = g_base64_encode(wire->data, wire->len);
    g_autofree char *line = g_strdup_printf(KEY_TYPE " %s\n", encoded);
    return to_base64(line, strlen(line));
}

json_t *rw_ssh_key_new(void)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-521");
    if (key == NULL)
        g_error("OpenSSL cannot make a P-521 key");
    json_t *data = json_pack("{so so}", "ssh-privatekey", private_part(key), "ssh-publickey",
                             public_part(key));
    EVP_PKEY_free(key);
    return data;
}
