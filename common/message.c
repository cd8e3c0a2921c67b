#include "common/message.h"

#include "common/error.h"

enum {
    MAX_UNPACKED_BYTES = 8 * RW_MAX_MESSAGE_BYTES
};

void *rw_message_new(const ProtobufCMessageDescriptor *type)
{
    void *message = g_malloc(type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

void *rw_message_copy(const void *message)
{
    if (message == NULL)
        return NULL;
    g_autoptr(GBytes) packed = rw_message_pack(message);
    return protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, NULL,
                                     g_bytes_get_size(packed), g_bytes_get_data(packed, NULL));
}

void rw_message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

void rw_message_replace(void *pointer_to_message, void *value)
{
    void *old;
    memcpy(&old, pointer_to_message, sizeof old);
    memcpy(pointer_to_message, &value, sizeof value);
    rw_message_free(old);
}

void rw_message_clear(void *pointer_to_message)
{
    rw_message_replace(pointer_to_message, NULL);
}

GBytes *rw_message_pack(const void *message)
{
    uint8_t *data = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    return g_bytes_new_take(data, protobuf_c_message_pack(message, data));
}

bool rw_message_equal(const void *a, const void *b)
{
    g_autoptr(GBytes) first = rw_message_pack(a);
    g_autoptr(GBytes) second = rw_message_pack(b);
    return g_bytes_equal(first, second);
}

static bool check_text(const ProtobufCMessage *message, GError **error)
{
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        for (size_t i = 0; i < rw_field_count(message, field); i++) {
            void *const *value = rw_field_value(message, field, i);
            if (field->type == PROTOBUF_C_TYPE_STRING && !g_utf8_validate(*value, -1, NULL))
                return rw_fail(error, RW_ERROR_INVALID, "%s: not valid UTF-8", field->name);
            if (field->type == PROTOBUF_C_TYPE_MESSAGE && !check_text(*value, error))
                return rw_fail_within(error, "%s.", field->name);
        }
    }
    return true;
}

/* Two bytes on the wire can stand for a message of hundreds. */
static void *allocate(void *bytes_left, size_t size)
{
    int64_t *left = bytes_left;
    *left -= (int64_t)size;
    return *left >= 0 ? malloc(size) : NULL;
}

static void release(void *bytes_left G_GNUC_UNUSED, void *memory)
{
    free(memory);
}

void *rw_message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                        GError **error)
{
    int64_t left = MAX_UNPACKED_BYTES;
    rw_auto ProtobufCMessage *message = protobuf_c_message_unpack(
        type, &(ProtobufCAllocator){allocate, release, &left}, size, data);
    if (message == NULL) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "%s %s message",
                    left < 0 ? "too many fields in the" : "malformed", type->short_name);
        return NULL;
    }
    return check_text(message, error) ? g_steal_pointer(&message) : NULL;
}

void rw_take_string(char **field, char *text)
{
    if (*field != protobuf_c_empty_string)
        g_free(*field);
    if (g_utf8_validate(text, -1, NULL)) {
        *field = text;
    } else {
        *field = g_utf8_make_valid(text, -1);
        g_free(text);
    }
}

void rw_set_string(char **field, const char *text)
{
    rw_take_string(field, g_strdup(text));
}

void rw_set_printf(char **field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    rw_take_string(field, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

ProtobufCBinaryData rw_bytes_from_string(const char *text)
{
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)g_strdup(text)};
}

char *rw_bytes_to_string(ProtobufCBinaryData bytes)
{
    return g_strndup(bytes.len > 0 ? (const char *)bytes.data : "", bytes.len);
}

GStrv rw_bytes_to_strv(const ProtobufCBinaryData *items, size_t count)
{
    GStrv strings = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        strings[i] = rw_bytes_to_string(items[i]);
    return strings;
}

static size_t value_size(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

size_t rw_field_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return G_STRUCT_MEMBER(size_t, message, field->quantifier_offset);
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    return field->type != PROTOBUF_C_TYPE_MESSAGE ||
           G_STRUCT_MEMBER(void *, message, field->offset) != NULL;
}

const void *rw_field_value(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                           size_t index)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return G_STRUCT_MEMBER(char *, message, field->offset) + index * value_size(field);
    return G_STRUCT_MEMBER_P(message, field->offset);
}

void *rw_field_add(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    void *member = G_STRUCT_MEMBER_P(message, field->offset);
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) = field->id;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return member;

    size_t *count = G_STRUCT_MEMBER_P(message, field->quantifier_offset);
    char **items = member;
    *items = g_realloc_n(*items, ++*count, value_size(field));
    return memset(*items + (*count - 1) * value_size(field), 0, value_size(field));
}

char **rw_string_field(void *message, const char *name)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(
        ((ProtobufCMessage *)message)->descriptor, name);
    bool found = field != NULL && field->type == PROTOBUF_C_TYPE_STRING &&
                 field->label != PROTOBUF_C_LABEL_REPEATED;
    return found ? G_STRUCT_MEMBER_P(message, field->offset) : NULL;
}

const char *rw_enum_name(const ProtobufCEnumDescriptor *type, int value)
{
    const ProtobufCEnumValue *found = protobuf_c_enum_descriptor_get_value(type, value);
    g_autofree char *name = g_ascii_strdown(found != NULL ? found->name : "unknown", -1);
    return g_intern_string(name);
}

bool rw_enum_parse(const ProtobufCEnumDescriptor *type, const char *name, int *value,
                   GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (unsigned i = 0; i < type->n_values; i++) {
        if (g_ascii_strcasecmp(name, type->values[i].name) == 0) {
            *value = type->values[i].value;
            return true;
        }
        g_string_append_printf(choices, "%s%s", i > 0 ? ", " : "",
                               rw_enum_name(type, type->values[i].value));
    }
    return rw_fail(error, RW_ERROR_INVALID, "'%s' is not one of %s", name, choices->str);
}
