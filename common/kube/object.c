#include "common/kube/object.h"

json_t *rw_json_at(const json_t *json, const char *const *keys)
{
    for (; *keys != NULL; keys++)
        json = json_object_get(json, *keys);
    return (json_t *)json;
}

static void append_segment(GString *path, const char *text)
{
    g_string_append_c(path, '/');
    g_string_append_uri_escaped(path, text, ":", FALSE);
}

char *rw_kube_path(const RwKubeKind *kind, const char *space, const char *name)
{
    GString *path = g_string_new(kind->group);
    if (space != NULL) {
        append_segment(path, "namespaces");
        append_segment(path, space);
    }
    append_segment(path, kind->plural);
    if (name != NULL)
        append_segment(path, name);
    return g_string_free(path, FALSE);
}
