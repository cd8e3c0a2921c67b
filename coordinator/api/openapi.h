/* The REST API in OpenAPI 3.1, from the table of methods and the .proto files with their comments.
 */
#pragma once
#include "common/json.h"

#define RW_OPENAPI_ROUTE "/v1/openapi.json"

json_t *rw_openapi_describe(void);
