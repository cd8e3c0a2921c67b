/* A mount namespace of this process's own, for a user with any rights or none. */
#pragma once
#include "common/base.h"

/* Where that takes a user namespace, the caller is root in it, with no more rights over files than
 * before. Nothing that is mounted afterwards shows outside, or outlives the last process inside. */
bool rw_namespace_enter(bool *rootless, GError **error);

/* Of the mount at `path` and those below it. */
bool rw_namespace_make_read_only(const char *path, GError **error);

/* Enters one in which only the current directory can be written. */
bool rw_namespace_confine_writes(GError **error);
