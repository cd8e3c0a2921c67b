/* A copy of a collection that keeps itself current. It lists, then watches from there, resumes a
 * stream that ends, and lists again if the server no longer has the changes that it missed. */
#pragma once
#include "common/kube/kube.h"

typedef struct RwKubeWatch RwKubeWatch;

/* Each may be NULL, and none may free the watch. */
typedef struct {
    /* Runs once the cache has changed. `before` is NULL for a new object, and `after` for one that
     * is gone. An object replaced by another of its name is first gone, then new. Both are
     * borrowed and must not be modified; json_incref keeps one. */
    void (*changed)(json_t *before, json_t *after, void *data);
    /* Runs once, after `changed` for each object of the first list. */
    void (*synced)(void *data);
    RwKubeTrim trim;
} RwKubeWatchHandler;

/* `path` names a collection, perhaps with selectors: "/api/v1/pods?labelSelector=app%3Dx". Failures
 * are logged and tried again for ever. Objects come without their managedFields, and may lack
 * `kind` and `apiVersion`. */
RwKubeWatch *rw_kube_watch_new(RwKube *kube, const char *path, const RwKubeWatchHandler *handler,
                               void *data);
void rw_kube_watch_free(RwKubeWatch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwKubeWatch, rw_kube_watch_free)

bool rw_kube_watch_is_synced(const RwKubeWatch *watch);

/* Borrowed, or NULL. `space` is NULL for a kind that has no namespaces. */
json_t *rw_kube_watch_get(const RwKubeWatch *watch, const char *space, const char *name);
/* Every object, in no order. The caller owns the array, which borrows them. */
GPtrArray *rw_kube_watch_list(const RwKubeWatch *watch);
