/* The API server's JSON. */
#pragma once
#include "common/json.h"

/* NULL if it is not JSON. A user can store values in an MPIJob that our parser has no room for, and
 * one such object must not hide all the others. So if need be a NUL becomes U+FFFD, a huge integer
 * a real, and whatever is nested absurdly deep, null. */
json_t *rw_kube_parse_reply(const char *text, size_t size);
