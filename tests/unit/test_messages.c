/* Random messages of every type that the services carry, through each of their encodings. */
#include "common/json.h"

enum {
    ROUNDS = 40,
    DEEPEST = 4,
};

static void *random_message(GRand *dice, const ProtobufCMessageDescriptor *type, int depth);

static char *random_text(GRand *dice)
{
    static const char *const pieces[] = {"", "a", "\"", "\\", "\n", "é", "<b>", "核"};
    return g_strconcat(pieces[g_rand_int_range(dice, 0, G_N_ELEMENTS(pieces))],
                       pieces[g_rand_int_range(dice, 0, G_N_ELEMENTS(pieces))], NULL);
}

static void set_random(GRand *dice, const ProtobufCFieldDescriptor *field, void *value, int depth)
{
    const ProtobufCEnumDescriptor *names = field->descriptor;
    uint32_t bits = g_rand_int(dice);
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        *(void **)value = random_message(dice, field->descriptor, depth + 1);
        break;
    case PROTOBUF_C_TYPE_STRING:
        *(char **)value = random_text(dice);
        break;
    case PROTOBUF_C_TYPE_BYTES:
        *(ProtobufCBinaryData *)value = (ProtobufCBinaryData){1 + bits % 4, g_memdup2(&bits, 4)};
        break;
    case PROTOBUF_C_TYPE_ENUM:
        *(int *)value = names->values[bits % names->n_values].value;
        break;
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)value = g_rand_boolean(dice);
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)value = bits / 8.0;
        break;
    case PROTOBUF_C_TYPE_FLOAT:
        *(float *)value = (float)(bits % 1000) / 8;
        break;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
        *(int64_t *)value = (int64_t)bits << 20;
        break;
    default:
        *(uint32_t *)value = bits;
    }
}

static bool is_excluded(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    return (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
           G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) != 0;
}

static void *random_message(GRand *dice, const ProtobufCMessageDescriptor *type, int depth)
{
    ProtobufCMessage *message = rw_message_new(type);
    for (unsigned i = 0; depth < DEEPEST && i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        int count = g_rand_int_range(dice, 0, field->label == PROTOBUF_C_LABEL_REPEATED ? 3 : 2);
        for (; count > 0 && !is_excluded(message, field); count--)
            set_random(dice, field, rw_field_add(message, field), depth);
    }
    return message;
}

static void assert_same(const void *message, void *other)
{
    g_assert_nonnull(other);
    g_autoptr(GBytes) first = rw_message_pack(message);
    g_autoptr(GBytes) second = rw_message_pack(other);
    g_assert_true(g_bytes_equal(first, second));
    rw_message_free(other);
}

static void check_round_trips(GRand *dice, const ProtobufCMessageDescriptor *type)
{
    rw_auto void *message = random_message(dice, type, 0);
    assert_same(message, rw_message_copy(message));

    g_autoptr(json_t) json = rw_json_from_message(message);
    g_autofree char *text = rw_json_format(json);
    g_autoptr(json_t) parsed = json_loads(text, JSON_ALLOW_NUL, NULL);
    assert_same(message, rw_json_to_message(type, parsed, NULL));

    size_t size;
    g_autofree guint8 *packed = g_bytes_unref_to_data(rw_message_pack(message), &size);
    assert_same(message, rw_message_unpack(type, packed, size, NULL));
    if (size == 0)
        return;

    /* Damaged bytes are refused, or give a message that can be shown. */
    packed[g_rand_int_range(dice, 0, (int)size)] = (guint8)g_rand_int(dice);
    g_autoptr(GError) error = NULL;
    rw_auto void *damaged = rw_message_unpack(type, packed, size, &error);
    g_autoptr(json_t) shown = damaged != NULL ? rw_json_from_message(damaged) : NULL;
    g_assert_true(error != NULL || json_object_size(shown) == type->n_fields);
}

static void test_round_trips(gconstpointer data)
{
    const ProtobufCServiceDescriptor *service = data;
    for (guint32 seed = 1; seed <= ROUNDS; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        g_test_message("seed %u", seed);
        for (unsigned i = 0; i < service->n_methods; i++) {
            check_round_trips(dice, service->methods[i].input);
            check_round_trips(dice, service->methods[i].output);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/messages/admin", &rw__admin__descriptor, test_round_trips);
    g_test_add_data_func("/messages/agent", &rw__agent__descriptor, test_round_trips);
    return g_test_run();
}
