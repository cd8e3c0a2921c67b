#include "coordinator/kube/writes.h"

#include "common/error.h"
#include "coordinator/kube/amounts.h"

enum {
    /* A write that failed or changed nothing has no effect to wait for. */
    PATIENCE_MS = 2000,
    /* After this long the shim is sent again, in case someone has deleted it. */
    SHIM_SECONDS = 60,
};

typedef struct {
    RwWork *work;
    char *path; /* of the object */
    RwKubeKind kind;
    RwKubeVerb verb;
    bool seen;
    guint timer; /* set once it is answered */
} Write;

static void free_write(gpointer data)
{
    Write *write = data;
    rw_kube_cancel(write->work->desk->kube, write);
    g_clear_handle_id(&write->timer, g_source_remove);
    g_free(write->path);
    g_free(write);
}

GHashTable *rw_writes_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_write);
}

static void finish(Write *write)
{
    write->work->calls--;
    rw_work_touch(write->work);
    g_hash_table_remove(write->work->desk->writes, write->path);
}

static gboolean on_patience_over(gpointer data)
{
    Write *write = data;
    write->timer = 0;
    finish(write);
    return G_SOURCE_REMOVE;
}

static void linger(Write *write)
{
    write->timer = g_timeout_add(PATIENCE_MS, on_patience_over, write);
}

void rw_writes_notice(RwDesk *desk, RwMirrorKind kind, const json_t *object)
{
    if (g_hash_table_size(desk->writes) == 0)
        return;
    g_autofree char *path =
        rw_kube_path(rw_mirror_kind(kind), RW_SPACE_OF(object), RW_NAME_OF(object));
    Write *write = g_hash_table_lookup(desk->writes, path);
    if (write != NULL && write->timer != 0)
        finish(write);
    else if (write != NULL)
        write->seen = true;
}

/* Returns NULL if the object has a write already. */
static Write *begin(RwWork *work, const RwKubeKind *kind, const json_t *object, RwKubeVerb verb)
{
    g_autofree char *path =
        rw_kube_path(kind, json_string_value(RW_AT(object, "metadata", "namespace")) ?: work->space,
                     RW_NAME_OF(object));
    if (g_hash_table_contains(work->desk->writes, path)) {
        rw_work_wake(work, PATIENCE_MS / 1000.0); /* it may be that of a namesake */
        return NULL;
    }
    Write *write = g_memdup2(&(Write){work, g_steal_pointer(&path), *kind, verb}, sizeof *write);
    g_hash_table_insert(work->desk->writes, write->path, write);
    work->calls++;
    return write;
}

bool rw_work_is_writing(const RwWork *work, const RwKubeKind *kind, const char *name)
{
    g_autofree char *path = rw_kube_path(kind, work->space, name);
    return g_hash_table_contains(work->desk->writes, path);
}

static void send(Write *write, const char *suffix, const json_t *body, RwKubeDone done)
{
    g_autofree char *path = write->verb == RW_KUBE_CREATE ? g_path_get_dirname(write->path)
                                                          : g_strconcat(write->path, suffix, NULL);
    rw_kube_call(write->work->desk->kube, write->verb, path, body, done, write);
}

static void take_failure(Write *write, const GError *error)
{
    bool conflict = error->code == RW_ERROR_CONFLICT;
    if (write->verb == RW_KUBE_CREATE && error->code != RW_ERROR_UNAVAILABLE) {
        rw_work_stumble(write->work, conflict ? "ErrResourceExists" : "FailedCreate",
                        error->message);
        finish(write);
        return;
    }
    if (!conflict && error->code != RW_ERROR_NOT_FOUND)
        g_warning("cannot write %s: %s", write->path, error->message);
    linger(write);
}

static void on_written(json_t *reply G_GNUC_UNUSED, const GError *error, void *data)
{
    Write *write = data;
    if (write->seen && (error == NULL || write->verb != RW_KUBE_CREATE))
        finish(write);
    else if (error != NULL)
        take_failure(write, error);
    else
        linger(write);
}

static void write_watched(RwWork *work, const RwKubeKind *kind, const json_t *object,
                          RwKubeVerb verb, const char *suffix, const json_t *body)
{
    Write *write = begin(work, kind, object, verb);
    if (write != NULL)
        send(write, suffix, body, on_written);
}

void rw_work_create(RwWork *work, const RwKubeKind *kind, const json_t *object)
{
    write_watched(work, kind, object, RW_KUBE_CREATE, "", object);
}

void rw_work_patch(RwWork *work, const RwKubeKind *kind, const json_t *object, const json_t *patch)
{
    write_watched(work, kind, object, RW_KUBE_MERGE_PATCH, "", patch);
}

void rw_work_resize_pod(RwWork *work, const json_t *pod, int64_t cpu)
{
    g_autoptr(json_t) amount = json_pack("{so}", "cpu", rw_amount_format("cpu", cpu));
    g_autoptr(json_t) patch = json_pack("{s{s[{ss s{sO sO}}]}}", "spec", "containers", "name",
                                        RW_TEXT_AT(rw_pod_main(pod), "name"), "resources",
                                        "requests", amount, "limits", amount);
    write_watched(work, RW_PODS, pod, RW_KUBE_STRATEGIC_PATCH, "/resize", patch);
}

void rw_work_delete(RwWork *work, const RwKubeKind *kind, const json_t *object)
{
    g_autoptr(json_t) options = json_pack("{ss s{ss}}", "propagationPolicy", "Background",
                                          "preconditions", "uid", RW_UID_OF(object));
    if (!rw_object_is_dying(object))
        write_watched(work, kind, object, RW_KUBE_DELETE, "", options);
}

void rw_work_write_status(RwWork *work, json_t *mpijob)
{
    json_object_update_new(
        mpijob, json_pack("{ss ss}", "apiVersion", "kubeflow.org/v2beta1", "kind", "MPIJob"));
    write_watched(work, RW_MPIJOBS, mpijob, RW_KUBE_REPLACE, "/status", mpijob);
}

static void remember(Write *write, const json_t *object)
{
    RwWork *work = write->work;
    if (g_str_equal(RW_TEXT_AT(rw_object_controller(object), "uid"), work->uid)) {
        bool may_change = g_str_equal(write->kind.plural, RW_CONFIG_MAPS->plural);
        json_object_set(work->kept, write->kind.plural,
                        may_change ? RW_AT(object, "data") ?: json_null() : json_true());
        return;
    }
    g_autofree char *message = g_strdup_printf("%s \"%s\" already exists, and is not this MPIJob's",
                                               write->kind.plural, RW_NAME_OF(object));
    rw_work_stumble(work, "ErrResourceExists", message);
}

static void on_kept(json_t *reply, const GError *error, void *data)
{
    Write *write = data;
    if (error == NULL) {
        remember(write, reply);
    } else if (write->verb == RW_KUBE_CREATE && error->code == RW_ERROR_CONFLICT) {
        write->verb = RW_KUBE_GET;
        send(write, "", NULL, on_kept);
        return;
    } else if (write->verb != RW_KUBE_CREATE && error->code == RW_ERROR_NOT_FOUND) {
        json_object_del(write->work->kept, write->kind.plural);
    } else {
        take_failure(write, error);
        return;
    }
    finish(write);
}

bool rw_work_has_kept(const RwWork *work, const RwKubeKind *kind)
{
    return RW_AT(work->kept, kind->plural) != NULL;
}

bool rw_work_keep(RwWork *work, const RwKubeKind *kind, const json_t *object)
{
    const json_t *known = RW_AT(work->kept, kind->plural);
    if (json_is_true(known))
        return true;
    if (rw_work_is_writing(work, kind, RW_NAME_OF(object)))
        return false;
    if (json_equal(known, RW_AT(object, "data")))
        return true;
    send(begin(work, kind, object, known != NULL ? RW_KUBE_REPLACE : RW_KUBE_CREATE), "", object,
         on_kept);
    return false;
}

static const char *uid_of_space(const RwWork *work)
{
    return RW_UID_OF(rw_mirror_get(work->desk->mirror, RW_MIRROR_SPACES, NULL, work->space));
}

static void on_shim_sent(json_t *reply G_GNUC_UNUSED, const GError *error, void *data)
{
    Write *write = data;
    if (error != NULL && error->code != RW_ERROR_CONFLICT) {
        take_failure(write, error);
        return;
    }
    json_object_set_new(write->work->desk->shim_times, uid_of_space(write->work),
                        json_real(rw_now()));
    finish(write);
}

bool rw_work_keep_shim(RwWork *work)
{
    RwDesk *desk = work->desk;
    if (rw_now() < json_number_value(RW_AT(desk->shim_times, uid_of_space(work))) + SHIM_SECONDS)
        return true;
    Write *write = begin(work, RW_CONFIG_MAPS, desk->shim, RW_KUBE_CREATE);
    if (write != NULL)
        send(write, "", desk->shim, on_shim_sent);
    else
        rw_work_wake(work, 0.02);
    return false;
}
