#include "coordinator/kube/mirror.h"

#include "coordinator/kube/operators.h"

#include "coordinator/kube/trim.h"

typedef struct {
    RwMirror *mirror;
    RwMirrorKind kind;
    RwKubeWatch *watch;
} Source;

struct RwMirror {
    Source sources[RW_MIRROR_KINDS];
    GHashTable *groups; /* a group's name -> (UID -> object) */
    RwOperators *operators;
    RwMirrorChanged changed;
    void *data;
};

const RwKubeKind *rw_mirror_kind(RwMirrorKind kind)
{
    static const RwKubeKind kinds[] = {
        [RW_MIRROR_NODES] = {"/api/v1", "nodes"},
        [RW_MIRROR_SPACES] = {"/api/v1", "namespaces"},
        [RW_MIRROR_PODS] = {"/api/v1", "pods"},
        [RW_MIRROR_JOBS] = {"/apis/batch/v1", "jobs"},
        [RW_MIRROR_MPIJOBS] = {"/apis/kubeflow.org/v2beta1", "mpijobs"},
        [RW_MIRROR_QUOTAS] = {"/api/v1", "resourcequotas"},
        [RW_MIRROR_DEPLOYMENTS] = {"/apis/apps/v1", "deployments"},
    };
    return &kinds[kind];
}

static char *make_id(const json_t *object, const char *name, const char *uid)
{
    return g_strjoin("/", RW_SPACE_OF(object), name, uid, NULL);
}

static const char *gang_name(const json_t *pod)
{
    const char *names[] = {RW_LABEL_OF(pod, RW_GANG), RW_LABEL_OF(pod, RW_LABEL_JOB_NAME),
                           RW_TEXT_AT(rw_object_controller(pod), "name")};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (*names[i] != '\0' && strchr(names[i], '/') == NULL)
            return names[i];
    return RW_NAME_OF(pod);
}

char *rw_work_id_of(RwMirrorKind kind, const json_t *object)
{
    if (kind == RW_MIRROR_MPIJOBS)
        return make_id(object, RW_NAME_OF(object), RW_UID_OF(object));
    const char *uid = RW_LABEL_OF(object, RW_LABEL_MPIJOB);
    if (kind == RW_MIRROR_PODS && *uid != '\0')
        return make_id(object, RW_LABEL_OF(object, RW_LABEL_JOB_NAME), uid);
    if (kind == RW_MIRROR_PODS && (rw_pod_is_gated(object) || *RW_NOTE_OF(object, RW_NOTE_JOB_ID)))
        return make_id(object, gang_name(object), RW_GANG_UID);
    const json_t *owner = rw_object_controller(object);
    if (g_str_equal(RW_TEXT_AT(owner, "kind"), "MPIJob"))
        return make_id(object, RW_TEXT_AT(owner, "name"), RW_TEXT_AT(owner, "uid"));
    return NULL;
}

char *rw_work_id_in_key(const char *key)
{
    g_auto(GStrv) parts = g_strsplit(key, "/", 4);
    if (g_strv_length(parts) == 4)
        g_clear_pointer(&parts[3], g_free);
    return g_strjoinv("/", parts);
}

static void file(RwMirror *mirror, const char *index, const char *key, json_t *object, bool present)
{
    if (key == NULL || *key == '\0')
        return;
    g_autofree char *name = g_strconcat(index, ":", key, NULL);
    GHashTable *group = g_hash_table_lookup(mirror->groups, name);
    if (present && group == NULL) {
        group = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)json_decref);
        g_hash_table_insert(mirror->groups, g_strdup(name), group);
    }
    if (present)
        g_hash_table_replace(group, (char *)RW_UID_OF(object), json_incref(object));
    else if (group != NULL && g_hash_table_remove(group, RW_UID_OF(object)) &&
             g_hash_table_size(group) == 0)
        g_hash_table_remove(mirror->groups, name);
}

static void file_pod(RwMirror *mirror, json_t *pod, bool present)
{
    g_autofree char *work = rw_work_id_of(RW_MIRROR_PODS, pod);
    file(mirror, "work", work, pod, present);
    file(mirror, "demand", RW_LABEL_OF(pod, RW_LABEL_DEMAND), pod, present);
    if (*RW_LABEL_OF(pod, RW_LABEL_DEMAND) != '\0' && rw_pod_is_live(pod))
        file(mirror, "all", "stand-ins", pod, present);
    if (!rw_pod_is_live(pod) || *rw_pod_node(pod) == '\0')
        return;
    file(mirror, "node", rw_pod_node(pod), pod, present);
    if (rw_pod_terms(pod, "podAntiAffinity") != NULL)
        file(mirror, "all", "shy", pod, present);
}

static void file_object(const Source *source, json_t *object, bool present)
{
    if (object == NULL)
        return;
    if (source->kind == RW_MIRROR_PODS)
        file_pod(source->mirror, object, present);
    else if (source->kind == RW_MIRROR_QUOTAS)
        file(source->mirror, "quota", RW_SPACE_OF(object), object, present);
}

static void on_changed(json_t *before, json_t *after, void *data)
{
    const Source *source = data;
    file_object(source, before, false);
    file_object(source, after, true);
    if (source->kind == RW_MIRROR_DEPLOYMENTS)
        rw_operators_notice(source->mirror->operators, before, after);
    source->mirror->changed(source->kind, before, after, source->mirror->data);
}

static void on_operator_checked(json_t *deployment, void *data)
{
    const RwMirror *mirror = data;
    mirror->changed(RW_MIRROR_DEPLOYMENTS, deployment, deployment, mirror->data);
}

RwMirror *rw_mirror_new(RwKube *kube, RwMirrorChanged changed, void *data)
{
    RwMirror *mirror = g_new(RwMirror, 1);
    *mirror = (RwMirror){.changed = changed, .data = data};
    mirror->operators = rw_operators_new(kube, on_operator_checked, mirror);
    mirror->groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    for (RwMirrorKind kind = 0; kind < RW_MIRROR_KINDS; kind++) {
        g_autofree char *path = rw_kube_path(rw_mirror_kind(kind), NULL, NULL);
        RwKubeWatchHandler handler = {on_changed, .trim = rw_trim_for(kind)};
        Source *source = &mirror->sources[kind];
        *source = (Source){mirror, kind, rw_kube_watch_new(kube, path, &handler, source)};
    }
    return mirror;
}

void rw_mirror_free(RwMirror *mirror)
{
    for (RwMirrorKind kind = 0; kind < RW_MIRROR_KINDS; kind++)
        rw_kube_watch_free(mirror->sources[kind].watch);
    rw_operators_free(mirror->operators);
    g_hash_table_unref(mirror->groups);
    g_free(mirror);
}

bool rw_mirror_is_synced(const RwMirror *mirror)
{
    for (RwMirrorKind kind = 0; kind < RW_MIRROR_KINDS; kind++)
        if (!rw_kube_watch_is_synced(mirror->sources[kind].watch))
            return false;
    return rw_operators_are_known(mirror->operators);
}

json_t *rw_mirror_get(const RwMirror *mirror, RwMirrorKind kind, const char *space,
                      const char *name)
{
    return rw_kube_watch_get(mirror->sources[kind].watch, space, name);
}

GPtrArray *rw_mirror_list(const RwMirror *mirror, RwMirrorKind kind)
{
    return rw_kube_watch_list(mirror->sources[kind].watch);
}

static void collect(gpointer uid G_GNUC_UNUSED, gpointer object, gpointer objects)
{
    g_ptr_array_add(objects, object);
}

static GPtrArray *list_group(const RwMirror *mirror, const char *index, const char *key)
{
    g_autofree char *name = g_strconcat(index, ":", key, NULL);
    GHashTable *group = g_hash_table_lookup(mirror->groups, name);
    GPtrArray *objects = g_ptr_array_new();
    if (group != NULL)
        g_hash_table_foreach(group, collect, objects);
    return objects;
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strcmp(RW_NAME_OF(*(json_t *const *)a), RW_NAME_OF(*(json_t *const *)b));
}

GPtrArray *rw_mirror_pods_of(const RwMirror *mirror, const char *work)
{
    GPtrArray *pods = list_group(mirror, "work", work);
    g_ptr_array_sort(pods, by_name);
    return pods;
}

GPtrArray *rw_mirror_pods_on(const RwMirror *mirror, const char *node)
{
    return list_group(mirror, "node", node);
}

GPtrArray *rw_mirror_shy_pods(const RwMirror *mirror)
{
    return list_group(mirror, "all", "shy");
}

GPtrArray *rw_mirror_stand_ins(const RwMirror *mirror, const char *digest)
{
    return list_group(mirror, "demand", digest);
}

guint rw_mirror_count_stand_ins(const RwMirror *mirror)
{
    GHashTable *group = g_hash_table_lookup(mirror->groups, "all:stand-ins");
    return group != NULL ? g_hash_table_size(group) : 0;
}

GPtrArray *rw_mirror_quotas(const RwMirror *mirror, const char *space)
{
    return list_group(mirror, "quota", space);
}

bool rw_mirror_has_operator(const RwMirror *mirror, const char *space)
{
    return rw_operators_cover(mirror->operators, space);
}

guint rw_mirror_count_operators(const RwMirror *mirror)
{
    return rw_operators_count(mirror->operators);
}
