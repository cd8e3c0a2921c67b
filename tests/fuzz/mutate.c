/* Makes one input from another: by bytes, by JSON values, or by a message's fields. */
#include <math.h>

#include "tests/fuzz/fuzz.h"

#define BELOW(limit) ((size_t)g_rand_int_range(dice, 0, (gint32)(limit)))
#define ONE_OF(items) (items)[BELOW(G_N_ELEMENTS(items))]

static const int64_t INTEGERS[] = {0,    1,       2,         3,          7,         64,
                                   1000, 1 << 20, INT32_MAX, UINT32_MAX, INT64_MAX, -1};
static const double REALS[] = {0, 1, 0.5, 90, 1e-300, 1e9, 1e30, 1e300, -1, NAN, INFINITY};
static const char *const WORDS[] = {
    "",       "0",       "1",   "-1",  "4294967296", "99999999999999999999",
    "1e308",  "1e-320",  "nan", "inf", "0-3",        "/",
    ",",      ";",       "\"",  "\n",  "\r",         "\t",
    " ",      "\033[2J", "%s",  ":",   "[",          "{",
    "\u00e9", "\ufeff",  "..",  "\\",  "#",          "="};

static void mutate_text(GString *text, GRand *dice)
{
    size_t at = BELOW(text->len + 1), length = BELOW(MIN(text->len - at, 24) + 1);
    g_autofree char *piece = g_memdup2(text->str + at, length + 1);
    switch (BELOW(5)) {
    case 0:
        g_string_erase(text, (gssize)at, (gssize)length);
        break;
    case 1:
        g_string_insert_len(text, (gssize)BELOW(text->len + 1), piece, (gssize)length);
        break;
    case 2:
        g_string_insert_c(text, (gssize)at, (char)BELOW(256));
        break;
    case 3:
        g_string_truncate(text, at);
        break;
    default:
        g_string_erase(text, (gssize)at, (gssize)strspn(text->str + at, "0123456789."));
        g_string_insert(text, (gssize)at, ONE_OF(WORDS));
    }
}

static char *mutate_string(const char *old, GRand *dice)
{
    g_autoptr(GString) text = g_string_new(old);
    mutate_text(text, dice);
    return g_utf8_make_valid(BELOW(3) > 0 ? text->str : ONE_OF(WORDS), -1);
}

static json_t *other_value(const json_t *old, GRand *dice)
{
    static const char *const others[] = {"null", "true", "[]", "{}", "[7]", "\"x\"", "1e300"};
    g_autofree char *text = mutate_string(json_string_value(old), dice);
    if (BELOW(3) == 0)
        return json_loads(ONE_OF(others), JSON_DECODE_ANY, NULL);
    return json_is_string(old) ? json_string(text) : json_integer(ONE_OF(INTEGERS));
}

static void list_containers(json_t *json, GPtrArray *containers)
{
    if (json_object_size(json) + json_array_size(json) > 0)
        g_ptr_array_add(containers, json);
    const char *key;
    json_t *value;
    json_object_foreach (json, key, value)
        list_containers(value, containers);
    for (size_t i = 0; i < json_array_size(json); i++)
        list_containers(json_array_get(json, i), containers);
}

static void mutate_container(json_t *json, GRand *dice)
{
    size_t index = BELOW(json_object_size(json) + json_array_size(json));
    if (json_is_array(json)) {
        json_t *old = json_array_get(json, index);
        if (BELOW(2) == 0)
            json_array_append_new(json, json_deep_copy(old));
        else
            json_array_set_new(json, index, other_value(old, dice));
        return;
    }
    void *member = json_object_iter(json);
    while (index-- > 0)
        member = json_object_iter_next(json, member);
    g_autofree char *key = g_strdup(json_object_iter_key(member));
    if (BELOW(4) == 0)
        json_object_del(json, key);
    else
        json_object_set_new(json, key, other_value(json_object_get(json, key), dice));
}

static GBytes *dump(const json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    return g_bytes_new_take(text, strlen(text));
}

static GBytes *encode_json(const FuzzTarget *target G_GNUC_UNUSED, const char *seed)
{
    g_autoptr(json_t) json = fuzz_read_seed(seed);
    return dump(json);
}

static GBytes *mutate_json(const FuzzTarget *target G_GNUC_UNUSED, GBytes *input, GRand *dice)
{
    g_autoptr(json_t) json =
        json_loadb(g_bytes_get_data(input, NULL), g_bytes_get_size(input), 0, NULL);
    g_autoptr(GPtrArray) containers = g_ptr_array_new();
    list_containers(json, containers);
    if (containers->len == 0)
        return NULL;
    mutate_container(containers->pdata[BELOW(containers->len)], dice);
    return dump(json);
}

const FuzzForm fuzz_json = {encode_json, mutate_json};

static void mutate_value(const ProtobufCFieldDescriptor *field, void *value, GRand *dice)
{
    ProtobufCBinaryData *bytes = value;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        rw_message_replace(value, rw_message_new(field->descriptor));
        break;
    case PROTOBUF_C_TYPE_STRING:
        rw_take_string(value, mutate_string(*(char **)value, dice));
        break;
    case PROTOBUF_C_TYPE_BYTES:
        g_free(bytes->data);
        *bytes = rw_bytes_from_string(ONE_OF(WORDS));
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)value = ONE_OF(REALS);
        break;
    case PROTOBUF_C_TYPE_FLOAT:
        *(float *)value = (float)ONE_OF(REALS);
        break;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
        *(int64_t *)value = ONE_OF(INTEGERS);
        break;
    default:
        *(uint32_t *)value = (uint32_t)ONE_OF(INTEGERS);
    }
}

static void list_messages(ProtobufCMessage *message, GPtrArray *messages)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type->n_fields > 0)
        g_ptr_array_add(messages, message);
    for (unsigned f = 0; f < type->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &type->fields[f];
        for (size_t i = 0; i < rw_field_count(message, field); i++)
            if (field->type == PROTOBUF_C_TYPE_MESSAGE)
                list_messages(*(void *const *)rw_field_value(message, field, i), messages);
    }
}

static void mutate_field(ProtobufCMessage *message, GRand *dice)
{
    const ProtobufCFieldDescriptor *field =
        &message->descriptor->fields[BELOW(message->descriptor->n_fields)];
    size_t count = rw_field_count(message, field);
    if (count > 0 && BELOW(4) > 0)
        mutate_value(field, (void *)rw_field_value(message, field, BELOW(count)), dice);
    else if (!(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) ||
             G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) == 0)
        mutate_value(field, rw_field_add(message, field), dice);
}

GBytes *fuzz_mutate_packed(const ProtobufCMessageDescriptor *type, GBytes *packed, GRand *dice)
{
    rw_auto void *message =
        rw_message_unpack(type, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), NULL);
    g_autoptr(GPtrArray) messages = g_ptr_array_new();
    if (message != NULL)
        list_messages(message, messages);
    if (messages->len == 0)
        return NULL;
    mutate_field(messages->pdata[BELOW(messages->len)], dice);
    return rw_message_pack(message);
}

static GBytes *encode_message(const FuzzTarget *target, const char *seed)
{
    return fuzz_pack_seed(target->type, seed);
}

static GBytes *mutate_message(const FuzzTarget *target, GBytes *input, GRand *dice)
{
    return fuzz_mutate_packed(target->type, input, dice);
}

const FuzzForm fuzz_message = {encode_message, mutate_message};

GBytes *fuzz_mutate(const FuzzTarget *target, GBytes *input, GRand *dice)
{
    GBytes *changed = target->form != NULL && target->form->mutate != NULL && BELOW(8) > 0
                          ? target->form->mutate(target, input, dice)
                          : NULL;
    if (changed != NULL)
        return changed;
    GString *text =
        g_string_new_len(g_bytes_get_data(input, NULL), (gssize)g_bytes_get_size(input));
    mutate_text(text, dice);
    return g_string_free_to_bytes(text);
}
