#include "coordinator/api/route.h"

#include "common/error.h"

static bool matches(const char *route, const char *path, json_t *found)
{
    g_auto(GStrv) wanted = g_strsplit(route, "/", -1);
    g_auto(GStrv) given = g_strsplit(path, "/", -1);
    if (g_strv_length(wanted) != g_strv_length(given))
        return false;
    for (size_t i = 0; wanted[i] != NULL; i++) {
        if (wanted[i][0] == '{') {
            wanted[i][strlen(wanted[i]) - 1] = '\0';
            if (json_object_set_new(found, wanted[i] + 1, json_pack("[s]", given[i])) < 0)
                return false;
        } else if (!g_str_equal(wanted[i], given[i])) {
            return false;
        }
    }
    return true;
}

const RwMethod *rw_route_find(const char *verb, const char *path, json_t *parameters,
                              GError **error)
{
    const RwMethod *other_verb = NULL;
    for (const RwMethod *method = rw_admin_methods; method->name != NULL; method++) {
        g_autoptr(json_t) found = json_object();
        if (!matches(method->route, path, found))
            continue;
        if (g_str_equal(method->verb, verb)) {
            json_object_update(parameters, found);
            return method;
        }
        other_verb = method;
    }
    if (other_verb != NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_UNIMPLEMENTED, "use %s for %s", other_verb->verb,
                    other_verb->route);
    else
        g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "no such path; try /v1/jobs");
    return NULL;
}

/* A query has only text, so "true" and "5" are read as JSON unless the field is a string. */
static json_t *typed(const ProtobufCFieldDescriptor *field, json_t *text)
{
    json_t *value = field != NULL && field->type != PROTOBUF_C_TYPE_STRING
                        ? json_loads(json_string_value(text), JSON_DECODE_ANY, NULL)
                        : NULL;
    return value ?: json_incref(text);
}

/* Several values for a field that takes one stay an array, which is then refused. */
static json_t *value_for(const ProtobufCMessageDescriptor *type, const char *name, json_t *texts)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(type, name);
    if (json_array_size(texts) == 1 && (field == NULL || field->label != PROTOBUF_C_LABEL_REPEATED))
        return typed(field, json_array_get(texts, 0));
    json_t *values = json_array();
    for (size_t i = 0; i < json_array_size(texts); i++)
        json_array_append_new(values, typed(field, json_array_get(texts, i)));
    return values;
}

void *rw_route_request(const RwMethod *method, const GByteArray *body, json_t *parameters,
                       GError **error)
{
    const ProtobufCMessageDescriptor *type = rw_method_request_type(method);
    json_error_t problem = {0};
    g_autoptr(json_t) object = body->len == 0 ? json_object()
                                              : json_loadb((char *)body->data, body->len,
                                                           JSON_REJECT_DUPLICATES, &problem);
    if (object == NULL) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "the body is not JSON: line %d: %s",
                    problem.line, problem.text);
        return NULL;
    }
    const char *name;
    json_t *texts;
    json_object_foreach (parameters, name, texts)
        json_object_set_new(object, name, value_for(type, name, texts));
    return rw_json_to_message(type, object, error);
}

void *rw_route_packed_request(const RwMethod *method, const GByteArray *body, GError **error)
{
    g_autoptr(json_t) wrapped = json_loadb((char *)body->data, body->len, 0, NULL);
    if (!json_is_string(json_object_get(wrapped, "packed"))) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "the body is not {\"packed\": BASE64}");
        return NULL;
    }
    g_autoptr(GBytes) packed = rw_wire_unwrap(wrapped);
    return rw_message_unpack(rw_method_request_type(method), g_bytes_get_data(packed, NULL),
                             g_bytes_get_size(packed), error);
}
