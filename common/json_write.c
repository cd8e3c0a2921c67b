/* Writes a message as JSON directly. By way of a tree, a page of jobs took ten times as long. */
#include <math.h>

#include "common/json.h"

typedef struct {
    GString *text;
    bool indented;
    int depth;
} Writer;

static void write_message(Writer *writer, const ProtobufCMessage *message);

static void new_line(Writer *writer)
{
    if (!writer->indented)
        return;
    g_string_append_c(writer->text, '\n');
    for (int i = 0; i < 2 * writer->depth; i++)
        g_string_append_c(writer->text, ' ');
}

/* Before the item of this index, in an array or an object. */
static void begin_item(Writer *writer, size_t index)
{
    if (index == 0)
        writer->depth++;
    else
        g_string_append_c(writer->text, ',');
    new_line(writer);
}

static void end_items(Writer *writer, size_t count, char bracket)
{
    if (count > 0) {
        writer->depth--;
        new_line(writer);
    }
    g_string_append_c(writer->text, bracket);
}

/* Terminals obey U+0080 to U+009F too, which JSON would let stand. */
static void write_string(GString *text, const char *start, size_t size)
{
    g_string_append_c(text, '"');
    for (const guchar *at = (const guchar *)start, *end = at + size; at < end; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n')
            g_string_append(text, *at == '"' ? "\\\"" : *at == '\n' ? "\\n" : "\\\\");
        else if (*at < ' ' || (*at == 0xc2 && at + 1 < end && at[1] < 0xa0))
            g_string_append_printf(text, "\\u%04X", *at < ' ' ? *at : *++at);
        else
            g_string_append_c(text, (char)*at);
    }
    g_string_append_c(text, '"');
}

static void write_name(Writer *writer, size_t index, const char *name)
{
    begin_item(writer, index);
    write_string(writer->text, name, strlen(name));
    g_string_append_c(writer->text, ':');
    if (writer->indented)
        g_string_append_c(writer->text, ' ');
}

/* Unlike GLib's own test, it lets NUL pass. */
static bool is_text(const char *at, const char *end)
{
    while (!g_utf8_validate_len(at, end - at, &at))
        if (*at++ != '\0')
            return false;
    return true;
}

static void write_bytes(Writer *writer, const ProtobufCBinaryData *bytes)
{
    const char *data = bytes->len > 0 ? (const char *)bytes->data : "";
    if (is_text(data, data + bytes->len)) {
        write_string(writer->text, data, bytes->len);
        return;
    }
    g_autofree char *encoded = g_base64_encode(bytes->data, bytes->len);
    g_string_append_c(writer->text, '{');
    write_name(writer, 0, "base64");
    write_string(writer->text, encoded, strlen(encoded));
    end_items(writer, 1, '}');
}

/* With a point before the last `decimals` digits. Zeroes at the end go, but for one. */
static void write_number(GString *text, int64_t number, int decimals)
{
    char digits[32], *end = digits + sizeof digits, *at = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    for (; decimals > 1 && rest % 10 == 0; decimals--)
        rest /= 10;
    for (int place = 0; rest > 0 || place <= decimals; place++, rest /= 10) {
        if (place == decimals && decimals > 0)
            *--at = '.';
        *--at = (char)('0' + rest % 10);
    }
    if (number < 0)
        *--at = '-';
    g_string_append_len(text, at, end - at);
}

/* Most are whole millionths, which spares printf. */
static void write_real(GString *text, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isfinite(value)) {
        g_string_append(text, "null");
    } else if (fabs(value) < 8e9 && round(value * 1e6) / 1e6 == value) {
        write_number(text, llround(value * 1e6), 6);
    } else {
        g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%.15g", value));
        g_string_append(text, strpbrk(digits, ".e") == NULL ? ".0" : "");
    }
}

static void write_enum(GString *text, const ProtobufCEnumDescriptor *type, int value)
{
    const char *name = rw_enum_name(type, value);
    write_string(text, name, strlen(name));
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the message */
static void write_value(Writer *writer, const ProtobufCFieldDescriptor *field, const void *value)
{
    GString *text = writer->text;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        write_message(writer, *(void *const *)value);
        break;
    case PROTOBUF_C_TYPE_STRING:
        write_string(text, *(char *const *)value, strlen(*(char *const *)value));
        break;
    case PROTOBUF_C_TYPE_BYTES:
        write_bytes(writer, value);
        break;
    case PROTOBUF_C_TYPE_ENUM:
        write_enum(text, field->descriptor, *(const int *)value);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        g_string_append(text, *(const protobuf_c_boolean *)value ? "true" : "false");
        break;
    case PROTOBUF_C_TYPE_DOUBLE:
        write_real(text, *(const double *)value);
        break;
    case PROTOBUF_C_TYPE_FLOAT:
        /* Rounded, or 0.1f would print as 0.100000001490116. */
        write_real(text, round(*(const float *)value * 1e6) / 1e6);
        break;
    case PROTOBUF_C_TYPE_INT32:
        write_number(text, *(const int32_t *)value, 0);
        break;
    case PROTOBUF_C_TYPE_UINT32:
        write_number(text, *(const uint32_t *)value, 0);
        break;
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
        write_number(text, *(const int64_t *)value, 0);
        break;
    default:
        g_return_if_reached();
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void write_field(Writer *writer, const ProtobufCMessage *message,
                        const ProtobufCFieldDescriptor *field)
{
    size_t count = rw_field_count(message, field);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        g_string_append_c(writer->text, '[');
        for (size_t i = 0; i < count; i++) {
            begin_item(writer, i);
            write_value(writer, field, rw_field_value(message, field, i));
        }
        end_items(writer, count, ']');
    } else if (count > 0) {
        write_value(writer, field, rw_field_value(message, field, 0));
    } else {
        g_string_append(writer->text, "null");
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void write_message(Writer *writer, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    g_string_append_c(writer->text, '{');
    for (unsigned i = 0; i < type->n_fields; i++) {
        write_name(writer, i, type->fields[i].name);
        write_field(writer, message, &type->fields[i]);
    }
    end_items(writer, type->n_fields, '}');
}

char *rw_json_write(const void *message, bool indented)
{
    Writer writer = {g_string_new(NULL), indented};
    write_message(&writer, message);
    return g_string_free(g_string_append_c(writer.text, '\n'), FALSE);
}

char *rw_json_write_array(const void *messages, size_t count)
{
    Writer writer = {g_string_new("["), true};
    for (size_t i = 0; i < count; i++) {
        begin_item(&writer, i);
        write_message(&writer, ((const ProtobufCMessage *const *)messages)[i]);
    }
    end_items(&writer, count, ']');
    return g_string_free(g_string_append_c(writer.text, '\n'), FALSE);
}

json_t *rw_json_from_message(const void *message)
{
    g_autofree char *text = rw_json_write(message, false);
    return json_loads(text, JSON_ALLOW_NUL, NULL);
}
