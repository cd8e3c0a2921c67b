/* Who is calling, by the cluster's own word: a token that the API server knows, or proof of a
 * certificate from the authority that it trusts for clients. */
#pragma once
#include "common/kube/watch.h"

/* Watches what the API server publishes of that authority. */
RwKubeWatch *rw_callers_watch_authority(RwKube *kube);

/* A UserInfo, from the rest of an Authorization header after RW_PROOF_SCHEME. */
json_t *rw_caller_of_proof(const RwKubeWatch *authority, const char *proof, GError **error);
