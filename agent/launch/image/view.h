/* The files that a job sees: its image, read-only, with parts of the host mounted on it.
 *
 * It is put together on a stage: a folder in memory, in a mount namespace of this process. So the
 * image is never written, not even for a mount point, and nothing is left to clear away. */
#pragma once
#include "common/message.h"

/* The folder of the stage that holds the view. */
#define RW_VIEW_ROOT "root"

/* Where rankwise-shim is, in every view. */
#define RW_VIEW_SHIM "/.rankwise/shim"

typedef struct {
    uid_t uid; /* as the host knows them */
    gid_t gid;
    bool rootless;
} RwView;

/* Leaves this process on the stage. `root` is the image's root file system. */
bool rw_view_build(RwView *view, const Rw__Command *command, const char *root, GError **error);
