#include "coordinator/kube/objects.h"

static json_t *member_in(json_t *parent, const char *key, json_type type, json_t *(*make)(void))
{
    json_t *member = json_object_get(parent, key);
    if (member == NULL || json_typeof(member) != type)
        json_object_set_new(parent, key, make());
    return json_object_get(parent, key);
}

json_t *rw_json_object_in(json_t *parent, const char *key)
{
    return member_in(parent, key, JSON_OBJECT, json_object);
}

json_t *rw_json_array_in(json_t *parent, const char *key)
{
    return member_in(parent, key, JSON_ARRAY, json_array);
}

json_t *rw_json_find(json_t *array, const char *key, const char *text)
{
    RW_EACH_JSON (item, array)
        if (g_str_equal(RW_TEXT_AT(item, key), text))
            return item;
    return NULL;
}

bool rw_json_same(const json_t *first, const json_t *second)
{
    return first == second || json_equal(first, second);
}

char *rw_json_digest(const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strndup(digest, 24);
}

double rw_json_to_time(const json_t *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(json_string_value(text) ?: "", NULL);
    return time != NULL ? (double)g_date_time_to_unix(time) : 0;
}

json_t *rw_json_from_time(double time)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((gint64)time);
    g_autofree char *text = g_date_time_format_iso8601(date);
    return json_string(text);
}

void rw_object_mark(json_t *object, const char *map, const char *key, const char *text)
{
    json_object_set_new(rw_json_object_in(rw_json_object_in(object, "metadata"), map), key,
                        json_string(text));
}

bool rw_object_is_dying(const json_t *object)
{
    return RW_AT(object, "metadata", "deletionTimestamp") != NULL;
}

json_t *rw_object_controller(const json_t *object)
{
    RW_EACH_JSON (owner, RW_AT(object, "metadata", "ownerReferences"))
        if (json_is_true(RW_AT(owner, "controller")))
            return owner;
    return NULL;
}

json_t *rw_object_condition(const json_t *object, const char *type, bool status)
{
    json_t *condition = rw_json_find(RW_AT(object, "status", "conditions"), "type", type);
    return g_str_equal(RW_TEXT_AT(condition, "status"), status ? "True" : "False") ? condition
                                                                                   : NULL;
}
