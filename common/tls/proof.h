/* A proof that one holds a client certificate's key, short enough for a header. It stands in for
 * TLS's own where a proxy, such as the API server's, ends the connection. Like a token, it is a
 * secret; but it lasts only minutes, and only rankwise accepts it. */
#pragma once
#include "common/tls/pem.h"

/* The scheme of the Authorization header that carries one. */
#define RW_PROOF_SCHEME "Certificate "

/* `certificates` is the holder's own, then any intermediate ones. All is PEM. */
char *rw_proof_make(const char *certificates, const char *key, int64_t now, GError **error);

/* Returns the holder's certificate, if it is one for clients from one of the authorities. */
X509 *rw_proof_check(const char *proof, const char *authorities, int64_t now, GError **error);
