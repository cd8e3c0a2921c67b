/* A client of the Kubernetes API, on the default main context.
 *
 * Requests run concurrently. One that the server asks us to repeat (429, or 5xx with Retry-After)
 * is repeated after the time that it names, and one refused with 401 once more with credentials
 * read afresh. Other failures reach the caller with the server's own message:
 *
 *   400, 422  RW_ERROR_INVALID      404  RW_ERROR_NOT_FOUND    409  RW_ERROR_CONFLICT
 *   401  RW_ERROR_UNAUTHENTICATED   403  RW_ERROR_FORBIDDEN    410  RW_ERROR_REFUSED
 *   429, 5xx, or no answer  RW_ERROR_UNAVAILABLE */
#pragma once
#include "common/kube/config.h"

typedef struct RwKube RwKube;

/* Takes credentials from KUBECONFIG, else ~/.kube/config, else the pod's service account. */
RwKube *rw_kube_new(GError **error);
/* Likewise, with a context of the kubeconfig other than its current one. */
RwKube *rw_kube_new_in_context(const char *context, GError **error);
/* Drops the requests under way, without calling back. Free every watch first. */
void rw_kube_free(RwKube *kube);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwKube, rw_kube_free)

/* The pod's own, or that of the kubeconfig's context. */
const char *rw_kube_namespace(const RwKube *kube);
/* What the next request would carry. */
const RwKubeCredentials *rw_kube_credentials(RwKube *kube, GError **error);

typedef enum {
    RW_KUBE_GET,
    RW_KUBE_CREATE,
    RW_KUBE_REPLACE,
    RW_KUBE_MERGE_PATCH,
    RW_KUBE_STRATEGIC_PATCH,
    RW_KUBE_JSON_PATCH,
    RW_KUBE_DELETE,
} RwKubeVerb;

/* Borrows both. With an error, `reply` is the server's Status object, if it sent one. */
typedef void (*RwKubeDone)(json_t *reply, const GError *error, void *data);

/* `path` may have a query, and `body` is borrowed and may be NULL. `done` runs once, never from
 * within this call. Without it, a failure other than 404 is logged. */
void rw_kube_call(RwKube *kube, RwKubeVerb verb, const char *path, const json_t *body,
                  RwKubeDone done, void *data);

/* Likewise, with a header line of the caller's. */
void rw_kube_call_with_header(RwKube *kube, RwKubeVerb verb, const char *path, const char *header,
                              const json_t *body, RwKubeDone done, void *data);

/* Removes from an object what its reader has no use for. */
typedef void (*RwKubeTrim)(json_t *object);

/* Gets a collection page by page. The reply is one list, with every item. `trim` may be NULL. */
void rw_kube_list(RwKube *kube, const char *path, RwKubeTrim trim, RwKubeDone done, void *data);

/* Gets what is not JSON, such as a pod's log. `text` is NULL with an error. */
typedef void (*RwKubeRead)(GBytes *text, const GError *error, void *data);
void rw_kube_read(RwKube *kube, const char *path, RwKubeRead done, void *data);

/* Abandons every request made with this `data`, without calling back. It may yet take effect. */
void rw_kube_cancel(RwKube *kube, const void *data);

/* For start-up and for commands: runs the main context until the reply has come. */
json_t *rw_kube_call_sync(RwKube *kube, RwKubeVerb verb, const char *path, const json_t *body,
                          GError **error);

/* The parts of that: an RwKubeDone whose data is a zeroed outcome, and the wait for it. */
typedef struct {
    json_t *reply;
    GError *error;
} RwKubeOutcome;

void rw_kube_keep_outcome(json_t *reply, const GError *error, void *outcome);
json_t *rw_kube_await(RwKubeOutcome *outcome, GError **error);
