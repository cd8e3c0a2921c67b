#include "coordinator/kube/identity/review.h"

#include "common/error.h"

void rw_token_review(RwKube *kube, const char *token, const char *audience, RwKubeDone done,
                     void *data)
{
    g_autoptr(json_t) review =
        json_pack("{s{ss* s[s*]}}", "spec", "token", token, "audiences", audience);
    rw_kube_call(kube, RW_KUBE_CREATE, "/apis/authentication.k8s.io/v1/tokenreviews", review, done,
                 data);
}

json_t *rw_token_review_user(json_t *reply, const GError *cause, GError **error)
{
    if (cause == NULL && json_is_true(RW_AT(reply, "status", "authenticated")))
        return RW_AT(reply, "status", "user");
    if (cause == NULL || cause->code == RW_ERROR_INVALID)
        g_set_error(error, RW_ERROR, RW_ERROR_UNAUTHENTICATED, "the cluster refuses this token");
    else
        g_set_error(error, RW_ERROR, RW_ERROR_UNAVAILABLE, "cannot check the token: %s",
                    cause->message);
    return NULL;
}
