/* Keeps the authority in its Secret, the server's certificate fresh, and both known to agents. */
#pragma once
#include "common/kube/kube.h"
#include "common/rpc/rpc.h"
#include "coordinator/kube/identity/authority.h"

typedef struct RwTrust RwTrust;

/* Starts with an authority of its own, which gives way to the Secret's if that holds one. `renewed`
 * runs whenever rw_trust_tls has changed. */
RwTrust *rw_trust_new(RwKube *kube, const char *address, void (*renewed)(void *data), void *data);
void rw_trust_free(RwTrust *trust);

const RwAuthority *rw_trust_authority(const RwTrust *trust);
RwRpcTls rw_trust_tls(const RwTrust *trust);

/* A flag that is set while agents can find us. */
const bool *rw_trust_published(const RwTrust *trust);
