/* Tells at once when a cgroup is made, or somebody writes its cpuset or quota. */
#pragma once
#include "common/base.h"

typedef struct RwCgroupWatch RwCgroupWatch;

RwCgroupWatch *rw_cgroup_watch_new(void (*changed)(void *data), void *data);
void rw_cgroup_watch_free(RwCgroupWatch *watch);

/* Lasts until the cgroup goes. Returns true if it was not watched before, and so may have changed
 * unnoticed. */
bool rw_cgroup_watch_add(RwCgroupWatch *watch, const char *root, const char *path);
/* False once inotify has run out, after which changes may go untold. */
bool rw_cgroup_watch_is_whole(const RwCgroupWatch *watch);
