/* Owning protobuf-c messages.
 *
 * A message from RW_NEW, rw_message_copy or rw_message_unpack owns all that it points to. One on
 * the stack only borrows, and is never freed. Strings are never NULL; a nested message may be. */
#pragma once
#include <protobuf-c/protobuf-c.h>

#include "common/base.h"
#include "rankwise/v1/admin.pb-c.h"
#include "rankwise/v1/agent.pb-c.h"
#include "rankwise/v1/model.pb-c.h"

/* The most that any transport takes in one message. */
enum {
    RW_MAX_MESSAGE_BYTES = 64 << 20
};

/* RW_NEW(job) makes an Rw__Job, and RW_NEW(sample__core) an Rw__Sample__Core. */
#define RW_NEW(name) rw_message_new(&rw__##name##__descriptor)
void *rw_message_new(const ProtobufCMessageDescriptor *type);

/* Both take NULL. */
void *rw_message_copy(const void *message);
void rw_message_free(void *message);

/* Frees a message at the end of its scope: `rw_auto Rw__Job *job = RW_NEW(job);` */
#define rw_auto __attribute__((cleanup(rw_message_clear)))
void rw_message_clear(void *pointer_to_message);

bool rw_message_equal(const void *a, const void *b);
GBytes *rw_message_pack(const void *message);
/* Refuses malformed bytes, and strings that are not UTF-8, which protobuf-c lets through. */
void *rw_message_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                        GError **error);
#define RW_UNPACK(name, data, size, error)                                                         \
    rw_message_unpack(&rw__##name##__descriptor, data, size, error)

/* Replaces a nested message, taking ownership of the new one. */
#define RW_REPLACE(field, value) rw_message_replace(&(field), value)
void rw_message_replace(void *pointer_to_message, void *value);

/* Appends to a repeated field, taking ownership of the value. */
#define RW_APPEND(message, field, value)                                                           \
    do {                                                                                           \
        (message)->field =                                                                         \
            g_realloc_n((message)->field, (message)->n_##field + 1, sizeof *(message)->field);     \
        (message)->field[(message)->n_##field] = (value);                                          \
        (message)->n_##field++;                                                                    \
    } while (0)

/* Declares `item` and loops it over a repeated field of messages or strings. */
#define RW_EACH_FIELD(Type, item, message, field)                                                  \
    RW_EACH_OF (Type, item, (message)->field, (message)->n_##field)

/* Replace a string field. Bytes that are not UTF-8 become U+FFFD. */
void rw_set_string(char **field, const char *text);
void rw_take_string(char **field, char *text);
void rw_set_printf(char **field, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Between `bytes` fields and C strings. Both copy. */
ProtobufCBinaryData rw_bytes_from_string(const char *text);
char *rw_bytes_to_string(ProtobufCBinaryData bytes);
GStrv rw_bytes_to_strv(const ProtobufCBinaryData *items, size_t count);

/* Reflection. A field holds `count` values: 0 or 1, unless it is repeated. */
size_t rw_field_count(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);
const void *rw_field_value(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                           size_t index);
/* Marks a value as present, appending if the field is repeated, and returns where to store it. */
void *rw_field_add(ProtobufCMessage *message, const ProtobufCFieldDescriptor *field);
/* Where the string of this name is stored, or NULL if the message has no such field. */
char **rw_string_field(void *message, const char *name);

/* An enum value's name in lower case, or "unknown". The string lives for ever. */
const char *rw_enum_name(const ProtobufCEnumDescriptor *type, int value);
/* Finds a value by its name in any case. */
bool rw_enum_parse(const ProtobufCEnumDescriptor *type, const char *name, int *value,
                   GError **error);

static inline bool rw_job_has_ended(const Rw__Job *job)
{
    return job->state >= RW__JOB__STATE__SUCCEEDED;
}
