/* Unpacks an image with tar, skopeo and umoci, which can write only in the current directory. */
#pragma once
#include "common/base.h"

/* What is left there. */
#define RW_UNPACKED "image"
#define RW_UNPACKED_ROOT "rootfs"
#define RW_UNPACKED_CONFIG "config.json"

/* Copies the image for this machine out of an archive or a layout, checking each digest. Returns
 * the hex digits of its configuration's digest, which covers all its content. `tag` may be NULL. */
char *rw_unpack_fetch(const char *path, const char *tag, GError **error);

/* Applies the layers of what was fetched. */
bool rw_unpack_apply(const char *name, GError **error);
