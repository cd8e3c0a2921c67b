#include "common/tls/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)

EVP_PKEY *rw_key_new(void)
{
    return EVP_EC_gen("P-256");
}

static char *text_of(BIO *memory)
{
    char *data;
    long size = BIO_get_mem_data(memory, &data);
    return g_strndup(data, (gsize)size);
}

char *rw_pem_of_private_key(const EVP_PKEY *key)
{
    g_autoptr(BIO) memory = BIO_new(BIO_s_mem());
    PEM_write_bio_PrivateKey(memory, key, NULL, NULL, 0, NULL, NULL);
    return text_of(memory);
}

char *rw_pem_of_public_key(const EVP_PKEY *key)
{
    g_autoptr(BIO) memory = BIO_new(BIO_s_mem());
    PEM_write_bio_PUBKEY(memory, key);
    return text_of(memory);
}

char *rw_pem_of_certificate(const X509 *certificate)
{
    g_autoptr(BIO) memory = BIO_new(BIO_s_mem());
    PEM_write_bio_X509(memory, certificate);
    return text_of(memory);
}

/* Errors left in OpenSSL's queue would be taken for those of libcurl's next call. */
static void *forget_errors(void *result)
{
    ERR_clear_error();
    return result;
}

/* Each reader gives an empty password, or OpenSSL would ask the terminal for one. */
EVP_PKEY *rw_pem_read_private_key(const char *pem)
{
    g_autoptr(BIO) memory = BIO_new_mem_buf(pem, -1);
    return forget_errors(PEM_read_bio_PrivateKey(memory, NULL, NULL, ""));
}

EVP_PKEY *rw_pem_read_public_key(const char *pem)
{
    g_autoptr(BIO) memory = BIO_new_mem_buf(pem, -1);
    return forget_errors(PEM_read_bio_PUBKEY(memory, NULL, NULL, ""));
}

GPtrArray *rw_pem_read_certificates(const char *pem)
{
    g_autoptr(BIO) memory = BIO_new_mem_buf(pem, -1);
    GPtrArray *certificates = g_ptr_array_new_with_free_func((GDestroyNotify)X509_free);
    for (X509 *next; (next = PEM_read_bio_X509(memory, NULL, NULL, "")) != NULL;)
        g_ptr_array_add(certificates, next);
    return forget_errors(certificates);
}
