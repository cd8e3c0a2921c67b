/* Loads a YAML file, within limits that keep libyaml quick. */
#pragma once
#include <yaml.h>

#include "common/base.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

/* Fills a zeroed document, which may stay empty. Errors name the path and the line. */
bool rw_yaml_load_document(const char *path, yaml_document_t *document, GError **error);
