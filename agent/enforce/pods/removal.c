#include "agent/enforce/pods/removal.h"

#include "common/error.h"
#include "common/kube/watch.h"

#define NAME "rankwise-agent"

static const RwKubeKind DAEMON_SETS = {"/apis/apps/v1", "daemonsets"};
static const RwKubeKind NAMESPACES = {"/api/v1", "namespaces"};
static const RwKubeKind NODES = {"/api/v1", "nodes"};

struct RwRemoval {
    RwKube *kube;
    RwKubeWatch *watch;
    bool deleted;
};

static bool is_going(const json_t *object)
{
    return object == NULL || RW_AT(object, "metadata", "deletionTimestamp") != NULL;
}

static void on_changed(json_t *before G_GNUC_UNUSED, json_t *after, void *removal)
{
    ((RwRemoval *)removal)->deleted = is_going(after);
}

/* An open watch outlives the agent's account, which an uninstall deletes too. */
RwRemoval *rw_removal_new(RwKube *kube)
{
    static const RwKubeWatchHandler handler = {on_changed};
    g_autofree char *all = rw_kube_path(&DAEMON_SETS, rw_kube_namespace(kube), NULL);
    g_autofree char *own = g_strconcat(all, "?fieldSelector=metadata.name%3D" NAME, NULL);
    RwRemoval *removal = g_new(RwRemoval, 1);
    *removal = (RwRemoval){kube, rw_kube_watch_new(kube, own, &handler, removal)};
    return removal;
}

void rw_removal_free(RwRemoval *removal)
{
    rw_kube_watch_free(removal->watch);
    g_free(removal);
}

/* A refused token proves nothing: a pod that is deleted by force loses its token too. */
static bool is_found_going(RwKube *kube, const RwKubeKind *kind, const char *space,
                           const char *name)
{
    g_autofree char *path = rw_kube_path(kind, space, name);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) object = rw_kube_call_sync(kube, RW_KUBE_GET, path, NULL, &error);
    if (object != NULL)
        return is_going(object);
    return rw_error_code(error) == RW_ERROR_NOT_FOUND || rw_error_code(error) == RW_ERROR_FORBIDDEN;
}

static bool only_observes(const json_t *pod)
{
    RW_EACH_JSON (word, RW_AT(json_array_get(RW_AT(pod, "containers"), 0), "command"))
        if (g_strcmp0(json_string_value(word), "--observe-only") == 0)
            return true;
    return false;
}

static bool shuns(const json_t *pod, const json_t *node)
{
    const char *label;
    json_t *value;
    json_object_foreach (RW_AT(pod, "nodeSelector"), label, value)
        if (!json_equal(value, RW_AT(node, "metadata", "labels", label)))
            return true;
    return false;
}

static bool is_retired(const RwRemoval *removal, const char *name)
{
    g_autofree char *path = rw_kube_path(&NODES, NULL, name);
    g_autoptr(json_t) node = rw_kube_call_sync(removal->kube, RW_KUBE_GET, path, NULL, NULL);
    const json_t *set = rw_kube_watch_get(removal->watch, rw_kube_namespace(removal->kube), NAME);
    const json_t *next = RW_AT(set, "spec", "template", "spec");
    return only_observes(next) || (node != NULL && shuns(next, node));
}

/* A namespace that is deleted loses its pods first. The watch comes last, to let it catch up. */
bool rw_removal_is_final(RwRemoval *removal, const char *node)
{
    const char *space = rw_kube_namespace(removal->kube);
    return is_found_going(removal->kube, &DAEMON_SETS, space, NAME) ||
           is_found_going(removal->kube, &NAMESPACES, NULL, space) || is_retired(removal, node) ||
           removal->deleted;
}
