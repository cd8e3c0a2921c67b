#include "agent/launch/image/namespace.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "common/error.h"
#include "common/file.h"
#include "common/units.h"

static bool become_root_inside(void)
{
    RwText users = rw_text("0 %u 1", geteuid()), groups = rw_text("0 %u 1", getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           rw_file_poke("/proc/self/setgroups", "deny", NULL) &&
           rw_file_poke("/proc/self/uid_map", users.text, NULL) &&
           rw_file_poke("/proc/self/gid_map", groups.text, NULL);
}

bool rw_namespace_enter(bool *rootless, GError **error)
{
    *rootless = unshare(CLONE_NEWNS) < 0;
    /* As slaves, our mounts still follow the host's automounter. */
    if ((!*rootless || become_root_inside()) &&
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0)
        return true;
    return rw_fail_errno(error, "containers need root or a user namespace, which this system "
                                "denies (see the sysctls user.max_user_namespaces and "
                                "kernel.apparmor_restrict_unprivileged_userns)");
}

bool rw_namespace_make_read_only(const char *path, GError **error)
{
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    return mount_setattr(AT_FDCWD, path, AT_RECURSIVE, &change, sizeof change) == 0 ||
           rw_fail_errno(error, "cannot make %s read-only", path);
}

bool rw_namespace_confine_writes(GError **error)
{
    if (!rw_namespace_enter(&(bool){0}, error))
        return false;
    rw_autofd int writable = open_tree(AT_FDCWD, ".", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    if (!rw_namespace_make_read_only("/", error))
        return false;
    return (move_mount(writable, "", AT_FDCWD, ".", MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
            fchdir(writable) == 0) ||
           rw_fail_errno(error, "cannot mount the folder to unpack in");
}
