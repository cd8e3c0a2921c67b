/* Turns the parts of an HTTP request into a method and its request message. */
#pragma once
#include "coordinator/api/admin.h"
#include "coordinator/api/wire.h"

/* Adds what the path itself says to `parameters`, which has an array of strings for each name. */
const RwMethod *rw_route_find(const char *verb, const char *path, json_t *parameters,
                              GError **error);

/* From a JSON body, which may be empty, and the parameters of the path and query. */
void *rw_route_request(const RwMethod *method, const GByteArray *body, json_t *parameters,
                       GError **error);
/* From the body of a call to RW_PACKED_ROUTE. */
void *rw_route_packed_request(const RwMethod *method, const GByteArray *body, GError **error);
