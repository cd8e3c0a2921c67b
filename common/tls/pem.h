/* OpenSSL's keys and certificates, to and from PEM. Each reader returns NULL for anything else. */
#pragma once
#include <openssl/x509v3.h>

#include "common/base.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)

EVP_PKEY *rw_key_new(void);

char *rw_pem_of_private_key(const EVP_PKEY *key);
char *rw_pem_of_public_key(const EVP_PKEY *key);
char *rw_pem_of_certificate(const X509 *certificate);

EVP_PKEY *rw_pem_read_private_key(const char *pem);
EVP_PKEY *rw_pem_read_public_key(const char *pem);

/* Of X509: every certificate in the text, of which there may be none. */
GPtrArray *rw_pem_read_certificates(const char *pem);
