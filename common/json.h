/* JSON for any message, derived from its definition.
 *
 * It differs from protobuf's own mapping where that would hinder people and scripts: names are as
 * in the .proto, every field is present, enums are lower case, 64-bit integers are numbers, and
 * `bytes` are a string when they are text, else {"base64": "..."}. */
#pragma once
#include <jansson.h>

#include "common/message.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Both end in a newline. The array is indented. */
char *rw_json_write(const void *message, bool indented);
char *rw_json_write_array(const void *messages, size_t count);
/* For a caller that will change it. */
json_t *rw_json_from_message(const void *message);

/* Refuses unknown fields and values of the wrong type, naming the field. */
void *rw_json_to_message(const ProtobufCMessageDescriptor *type, json_t *object, GError **error);

/* Indented, fit for a terminal, and without a final newline. */
char *rw_json_format(const json_t *json);
