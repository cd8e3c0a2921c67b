/* A YAML file, walked so that an error can name its line and field. */
#pragma once
#include <yaml.h>

#include "common/base.h"

typedef struct {
    const char *path;
    yaml_document_t document;
    const yaml_node_t *at; /* what an error would be about */
} RwYaml;

/* Borrows the path. */
bool rw_yaml_load(RwYaml *yaml, const char *path, GError **error);
void rw_yaml_clear(RwYaml *yaml);

size_t rw_yaml_line(const RwYaml *yaml);

/* Puts the value of each of `keys`, which ends with NULL, into `values`, following merge keys. An
 * empty value counts as absent. Refuses other keys, and any given twice. */
bool rw_yaml_fields(RwYaml *yaml, const yaml_node_t *map, const char *const *keys,
                    const yaml_node_t **values, GError **error);

/* A value that is no list counts as a list of itself. */
size_t rw_yaml_length(const yaml_node_t *list);
const yaml_node_t *rw_yaml_item(RwYaml *yaml, const yaml_node_t *list, size_t index);

/* Borrowed. */
const char *rw_yaml_text(RwYaml *yaml, const yaml_node_t *value, GError **error);
bool rw_yaml_number(RwYaml *yaml, const yaml_node_t *value, double least, double most,
                    double *number, GError **error);
