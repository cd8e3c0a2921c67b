/* What a server of the REST API and a relay to it must agree on. */
#pragma once
#include "common/json.h"

/* Stands in for Authorization, which the API server's proxy keeps for itself. */
#define RW_PROXIED_AUTHORIZATION "Rankwise-Authorization"

/* POST to this and a method's name calls it with packed messages, which unlike our JSON may have
 * fields that the other end does not know. Each is wrapped as {"packed": BASE64}. */
#define RW_PACKED_ROUTE "/v1/packed/"

json_t *rw_wire_wrap(GBytes *packed);
GBytes *rw_wire_unwrap(const json_t *wrapped);

/* The body and the HTTP status of a failed call. */
json_t *rw_wire_error(const GError *error);
unsigned rw_wire_status(const GError *error);
