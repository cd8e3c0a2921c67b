/* The JSON that describes an image, as in the OCI image specification. No I/O. */
#pragma once
#include "common/json.h"

/* From an index.json, the index of just the image for this machine that has the tag, which may be
 * NULL. */
json_t *rw_manifest_narrow_index(json_t *index, const char *tag, GError **error);

/* The hex digits of a manifest's "sha256:..." configuration. */
char *rw_manifest_config_name(json_t *manifest, GError **error);

/* Refuses a configuration for another kind of machine. */
bool rw_manifest_check_platform(json_t *config, GError **error);

/* A configuration's NAME=VALUE pairs. */
GStrv rw_manifest_environment(json_t *config);

/* The 64 hex digits of a digest, or NULL. */
const char *rw_digest_hex(const char *digest);
