#include "common/kube/watch.h"

#include "common/error.h"
#include "common/kube/reply.h"
#include "common/kube/request.h"

enum {
    SHORTEST_PAUSE_MS = 50,
    LONGEST_PAUSE_MS = 10000,
    /* A stream that lasts this long shows that the server is well. */
    HEALTHY_SECONDS = 10,
};

struct RwKubeWatch {
    RwKube *kube;
    char *path;
    RwKubeWatchHandler handler;
    void *data;
    GHashTable *objects; /* "NAMESPACE/NAME" -> json_t */
    char *version;       /* to resume from; NULL when a list is needed */
    bool synced, complained;
    double stream_start;
    guint pause_ms, timer;
};

static GHashTable *new_cache(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)json_decref);
}

static char *make_key(const char *space, const char *name)
{
    return g_strconcat(space ?: "", "/", name, NULL);
}

static char *key_of(const json_t *object)
{
    return make_key(RW_TEXT_AT(object, "metadata", "namespace"),
                    RW_TEXT_AT(object, "metadata", "name"));
}

static bool agree_on(const char *field, const json_t *one, const json_t *other)
{
    return g_str_equal(RW_TEXT_AT(one, "metadata", field), RW_TEXT_AT(other, "metadata", field));
}

static void notify(const RwKubeWatch *watch, json_t *before, json_t *after)
{
    if (watch->handler.changed != NULL)
        watch->handler.changed(before, after, watch->data);
}

/* `last` is the object's final state. */
static void forget(RwKubeWatch *watch, json_t *last)
{
    g_autoptr(json_t) kept = json_incref(last);
    g_autofree char *key = key_of(last);
    if (g_hash_table_remove(watch->objects, key))
        notify(watch, kept, NULL);
}

static void remember(RwKubeWatch *watch, json_t *object)
{
    g_autofree char *key = key_of(object);
    g_autoptr(json_t) before = json_incref(g_hash_table_lookup(watch->objects, key));
    if (before != NULL && agree_on("resourceVersion", before, object))
        return;
    if (before != NULL && !agree_on("uid", before, object)) {
        forget(watch, before);
        g_clear_pointer(&before, json_decref);
    }
    g_hash_table_replace(watch->objects, g_steal_pointer(&key), json_incref(object));
    notify(watch, before, object);
}

static void resume_from(RwKubeWatch *watch, const json_t *object)
{
    g_free(watch->version);
    watch->version = g_strdup(json_string_value(RW_AT(object, "metadata", "resourceVersion")));
}

static gboolean proceed(gpointer data);

/* At random, so that every client does not come back at once. */
static void pause_after(RwKubeWatch *watch, const GError *error)
{
    if (error != NULL && !watch->complained)
        g_warning("cannot watch %s, and will keep trying: %s", watch->path, error->message);
    watch->complained = error != NULL;
    watch->timer =
        g_timeout_add((guint)(watch->pause_ms * g_random_double_range(0.5, 1)), proceed, watch);
    watch->pause_ms = CLAMP(2 * watch->pause_ms, SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS);
}

static bool on_event(const char *text, size_t size, void *data)
{
    RwKubeWatch *watch = data;
    g_autoptr(json_t) event = rw_kube_parse_reply(text, size);
    json_t *object = RW_AT(event, "object");
    const char *type = RW_TEXT_AT(event, "type");
    /* Past an error or an unreadable event, only a new list can say what was missed. */
    if (object == NULL || g_str_equal(type, "ERROR")) {
        g_clear_pointer(&watch->version, g_free);
        return false;
    }
    resume_from(watch, object);
    rw_kube_trim(object, watch->handler.trim);
    watch->pause_ms = 0;
    if (g_str_equal(type, "DELETED"))
        forget(watch, object);
    else if (!g_str_equal(type, "BOOKMARK"))
        remember(watch, object);
    return true;
}

static void on_stream_end(RwKubeRequest *request, json_t *status G_GNUC_UNUSED, const GError *error)
{
    RwKubeWatch *watch = request->data;
    bool gone = error != NULL && error->code == RW_ERROR_REFUSED;
    if (gone)
        g_clear_pointer(&watch->version, g_free);
    if (rw_now() - watch->stream_start > HEALTHY_SECONDS)
        watch->pause_ms = 0;
    pause_after(watch, gone ? NULL : error);
}

static void start_stream(RwKubeWatch *watch)
{
    static const RwKubeRequestKind kind = {on_stream_end, on_event};
    g_autofree char *from = rw_kube_add_query(watch->path, "resourceVersion", watch->version);
    char *path =
        g_strdup_printf("%s&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d", from,
                        g_random_int_range(RW_KUBE_STREAM_SECONDS / 2, RW_KUBE_STREAM_SECONDS));
    watch->stream_start = rw_now();
    rw_kube_submit(watch->kube, &(RwKubeRequest){&kind, RW_KUBE_GET, path, .data = watch});
}

static void forget_all_but(RwKubeWatch *watch, json_t *items)
{
    g_autoptr(GHashTable) listed = new_cache();
    RW_EACH_JSON (item, items)
        g_hash_table_replace(listed, key_of(item), json_incref(item));
    g_autoptr(GPtrArray) cached = rw_kube_watch_list(watch);
    RW_EACH (json_t, object, cached) {
        g_autofree char *key = key_of(object);
        if (!g_hash_table_contains(listed, key))
            forget(watch, object);
    }
}

static void on_listed(json_t *list, const GError *error, void *data)
{
    RwKubeWatch *watch = data;
    if (error != NULL) {
        pause_after(watch, error);
        return;
    }
    forget_all_but(watch, RW_AT(list, "items"));
    RW_EACH_JSON (item, RW_AT(list, "items"))
        remember(watch, item);
    watch->version = g_strdup(RW_TEXT_AT(list, "metadata", "resourceVersion"));
    start_stream(watch);
    bool first = !watch->synced;
    watch->synced = true;
    if (first && watch->handler.synced != NULL)
        watch->handler.synced(watch->data);
}

static gboolean proceed(gpointer data)
{
    RwKubeWatch *watch = data;
    watch->timer = 0;
    if (watch->version != NULL)
        start_stream(watch);
    else
        rw_kube_list(watch->kube, watch->path, watch->handler.trim, on_listed, watch);
    return G_SOURCE_REMOVE;
}

RwKubeWatch *rw_kube_watch_new(RwKube *kube, const char *path, const RwKubeWatchHandler *handler,
                               void *data)
{
    RwKubeWatch *watch = g_new(RwKubeWatch, 1);
    *watch = (RwKubeWatch){kube, g_strdup(path), *handler, data, new_cache()};
    proceed(watch);
    return watch;
}

void rw_kube_watch_free(RwKubeWatch *watch)
{
    rw_kube_cancel(watch->kube, watch);
    g_clear_handle_id(&watch->timer, g_source_remove);
    g_hash_table_unref(watch->objects);
    g_free(watch->version);
    g_free(watch->path);
    g_free(watch);
}

bool rw_kube_watch_is_synced(const RwKubeWatch *watch)
{
    return watch->synced;
}

json_t *rw_kube_watch_get(const RwKubeWatch *watch, const char *space, const char *name)
{
    g_autofree char *key = make_key(space, name);
    return g_hash_table_lookup(watch->objects, key);
}

GPtrArray *rw_kube_watch_list(const RwKubeWatch *watch)
{
    GPtrArray *objects = g_ptr_array_sized_new(g_hash_table_size(watch->objects));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, watch->objects);
    for (void *object; g_hash_table_iter_next(&iterator, NULL, &object);)
        g_ptr_array_add(objects, object);
    return objects;
}
