#include "common/json.h"

#include <math.h>

#include "common/error.h"

static bool expect(bool holds, const char *what, GError **error)
{
    return holds || rw_fail(error, RW_ERROR_INVALID, "expected %s", what);
}

static bool to_bytes(json_t *json, ProtobufCBinaryData *bytes, GError **error)
{
    const char *encoded = json_string_value(json_object_get(json, "base64"));
    if (encoded != NULL) {
        bytes->data = g_base64_decode(encoded, &bytes->len);
        g_autofree char *again = g_base64_encode(bytes->data, bytes->len);
        return expect(g_str_equal(again, encoded), "base64", error);
    }
    if (!expect(json_is_string(json), "a string", error))
        return false;
    bytes->len = json_string_length(json);
    bytes->data = g_memdup2(json_string_value(json), bytes->len);
    return true;
}

static bool to_integer(ProtobufCType type, json_t *json, void *value, GError **error)
{
    bool narrow = type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_UINT32;
    bool is_signed = type == PROTOBUF_C_TYPE_INT32 || type == PROTOBUF_C_TYPE_INT64;
    json_int_t most = narrow ? (is_signed ? INT32_MAX : UINT32_MAX) : INT64_MAX;
    json_int_t least = is_signed ? -most - 1 : 0;
    double real = json_number_value(json);
    /* Some programs write 4 as 4.0. */
    bool whole = json_is_real(json) && real == floor(real) && fabs(real) <= 0x1p53;
    json_int_t number = whole ? (json_int_t)real : json_integer_value(json);

    if (!(whole || json_is_integer(json)) || number < least || number > most)
        return rw_fail(error, RW_ERROR_INVALID, "expected a whole number from %lld to %lld", least,
                       most);
    if (narrow)
        *(uint32_t *)value = (uint32_t)number;
    else
        *(int64_t *)value = number;
    return true;
}

static bool to_value(const ProtobufCFieldDescriptor *field, json_t *json, void *value,
                     GError **error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        *(void **)value = rw_json_to_message(field->descriptor, json, error);
        return *(void **)value != NULL;
    case PROTOBUF_C_TYPE_STRING:
        *(char **)value = g_strdup(json_string_value(json));
        return expect(json_is_string(json), "a string", error);
    case PROTOBUF_C_TYPE_BYTES:
        return to_bytes(json, value, error);
    case PROTOBUF_C_TYPE_ENUM:
        return expect(json_is_string(json), "a string", error) &&
               rw_enum_parse(field->descriptor, json_string_value(json), value, error);
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)value = json_is_true(json);
        return expect(json_is_boolean(json), "true or false", error);
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)value = json_number_value(json);
        return expect(json_is_number(json), "a number", error);
    case PROTOBUF_C_TYPE_FLOAT:
        *(float *)value = (float)json_number_value(json);
        return expect(json_is_number(json) && isfinite(*(float *)value), "a number", error);
    default:
        return to_integer(field->type, json, value, error);
    }
}

static bool to_field(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field, json_t *json,
                     GError **error)
{
    if (json_is_null(json))
        return true;
    if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
        G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) != 0)
        return rw_fail(error, RW_ERROR_INVALID, "another field excludes this one");
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return to_value(field, json, rw_field_add(message, field), error);

    if (!expect(json_is_array(json), "an array", error))
        return false;
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!to_value(field, json_array_get(json, i), rw_field_add(message, field), error))
            return rw_fail_within(error, "item %zu: ", i);
    return true;
}

static bool to_fields(ProtobufCMessage *message, json_t *object, GError **error)
{
    const char *name;
    json_t *json;
    json_object_foreach (object, name, json) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
        if (field == NULL)
            return rw_fail(error, RW_ERROR_INVALID, "%s: no such field", name);
        if (!to_field(message, field, json, error))
            return rw_fail_within(error, "%s: ", name);
    }
    return true;
}

void *rw_json_to_message(const ProtobufCMessageDescriptor *type, json_t *object, GError **error)
{
    rw_auto ProtobufCMessage *message = rw_message_new(type);
    if (!expect(json_is_object(object), "an object", error) || !to_fields(message, object, error))
        return NULL;
    return g_steal_pointer(&message);
}

char *rw_json_format(const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    GString *safe = g_string_new(NULL);
    const char *rest = text;
    /* Terminals obey U+0080 to U+009F too, which JSON lets stand. */
    for (const char *at = text; (at = strchr(at, '\xc2')) != NULL; at += 2) {
        if ((guchar)at[1] >= 0xa0)
            continue;
        g_string_append_len(safe, rest, at - rest);
        g_string_append_printf(safe, "\\u%04x", (guchar)at[1]);
        rest = at + 2;
    }
    return g_string_free(g_string_append(safe, rest), FALSE);
}
