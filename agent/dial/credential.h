/* An agent's certificate, for which it trades its token. It is kept and renewed in good time, so
 * that the return of a whole cluster takes no certificates and no calls to the Kubernetes API. */
#pragma once
#include "common/rpc/rpc.h"

typedef struct RwCredential RwCredential;

typedef struct {
    char *(*read_token)(void *data, GError **error);
    /* One of these two answers each rw_credential_obtain, perhaps before that returns. */
    void (*obtained)(const char *address, const RwRpcTls *tls, void *data);
    void (*failed)(const GError *error, void *data); /* `error` may be NULL */
} RwCredentialHandler;

RwCredential *rw_credential_new(const RwCredentialHandler *handler, void *data);
/* Runs the main context until an enrolment under way has failed. */
void rw_credential_free(RwCredential *credential);

/* Where the coordinator is, and the PEM of its authority. An enrolment under way fails. */
void rw_credential_aim(RwCredential *credential, const char *address, const char *authority);
/* Before each connection, once it has been aimed. */
void rw_credential_obtain(RwCredential *credential);
/* Call it often while a connection is up. */
void rw_credential_maintain(RwCredential *credential);
