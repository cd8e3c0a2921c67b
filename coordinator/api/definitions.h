/* The .proto files that the API is made of, as the compiler read them. All of it lives for ever. */
#pragma once
#include "common/message.h"

/* Of the service, method, message, field or enum with this full name, in one line; or NULL. */
const char *rw_definitions_comment(const char *symbol);
/* The name of the file that defines it, or NULL. */
const char *rw_definitions_file_of(const char *symbol);

/* A packed FileDescriptorProto for the file, and then one for each that it needs: an array of
 * GBytes, which is the caller's. It is empty if there is no such file. */
GPtrArray *rw_definitions_pack(const char *file);
