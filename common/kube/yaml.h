/* YAML as JSON, which is how Kubernetes reads it. */
#pragma once
#include "common/json.h"

/* The file's document, or a JSON null if it has none. Every scalar becomes a string. */
json_t *rw_yaml_read(const char *path, GError **error);
