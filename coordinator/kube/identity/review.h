/* Asks the API server whose a token is. */
#pragma once
#include "common/kube/kube.h"

/* The token must be meant for `audience` or, if that is NULL, for the API server itself. */
void rw_token_review(RwKube *kube, const char *token, const char *audience, RwKubeDone done,
                     void *data);

/* From what `done` was given: the token's UserInfo, borrowed. */
json_t *rw_token_review_user(json_t *reply, const GError *cause, GError **error);
