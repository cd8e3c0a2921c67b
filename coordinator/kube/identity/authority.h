/* The certificate authority behind the mutual TLS between the coordinator and its agents. */
#pragma once
#include "common/tls/pem.h"

typedef struct {
    EVP_PKEY *key;
    X509 *certificate;
} RwAuthority;

RwAuthority *rw_authority_new(void);
RwAuthority *rw_authority_read(const char *certificate, const char *key, GError **error);
void rw_authority_free(RwAuthority *authority);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwAuthority, rw_authority_free)

/* Whether it is time to replace it. */
bool rw_authority_is_expiring(const RwAuthority *authority);

/* Both return PEM. Neither kind of certificate can serve as the other. Spaces part a server's
 * names. */
char *rw_authority_certify_server(const RwAuthority *authority, const char *names, EVP_PKEY *key,
                                  long seconds);
char *rw_authority_certify_client(const RwAuthority *authority, const char *name, EVP_PKEY *key,
                                  long seconds);
