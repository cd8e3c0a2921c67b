#include "agent/launch/image/view.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "agent/launch/image/namespace.h"
#include "common/error.h"
#include "common/file.h"

/* More folders of the stage. */
#define IMAGE "image"
#define EXTRAS "extras" /* files here lie over those of the image */
#define SHM "shm"

typedef struct {
    char *target;
    int tree; /* a mount that is attached nowhere yet */
    bool is_folder, read_only;
} Mount;

typedef struct {
    GArray *mounts;
    const char *guarded[2]; /* the folders of the host that hold images */
    int host, stage;
} Plan;

static void mount_clear(gpointer data)
{
    g_free(((Mount *)data)->target);
    rw_close(&((Mount *)data)->tree);
}

static bool add(Plan *plan, const char *source, const char *target, bool read_only, GError **error)
{
    struct stat status;
    if (!g_path_is_absolute(target))
        return rw_fail(error, RW_ERROR_INVALID, "cannot mount on '%s': not an absolute path",
                       target);
    g_autofree char *tidy = g_canonicalize_filename(target, NULL);
    if (tidy[strspn(tidy, "/")] == '\0')
        return rw_fail(error, RW_ERROR_INVALID,
                       "a mount on / would hide it; work in another directory");
    int tree = open_tree(AT_FDCWD, source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    if (tree < 0 || fstat(tree, &status) < 0)
        return rw_fail_errno(error, "cannot mount %s", source);
    Mount mount = {g_steal_pointer(&tidy), tree, S_ISDIR(status.st_mode), read_only};
    g_array_append_val(plan->mounts, mount);
    return true;
}

/* An image that lies within a mounted folder could be changed by that way. */
static bool add_guarded(Plan *plan, const char *source, const char *target, bool read_only,
                        GError **error)
{
    g_autofree char *real = realpath(source, NULL);
    g_autofree char *prefix = g_strconcat(real ?: source, "/", NULL);
    if (!add(plan, source, target, read_only, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(plan->guarded); i++) {
        const char *folder = plan->guarded[i];
        if (!g_str_has_prefix(folder, prefix))
            continue;
        g_autofree char *inside = g_build_filename(target, folder + strlen(prefix), NULL);
        if (!add(plan, folder, inside, true, error))
            return false;
    }
    return true;
}

static int outer_first(gconstpointer one, gconstpointer other)
{
    return (int)strlen(((const Mount *)one)->target) - (int)strlen(((const Mount *)other)->target);
}

/* Of two on one target, the later wins. */
static bool list_mounts(Plan *plan, const Rw__Command *command, GError **error)
{
    g_autofree char *shim = rw_sibling_program("rankwise-shim");
    g_autofree char *directory = rw_bytes_to_string(command->directory);
    if (!add(plan, "/dev", "/dev", false, error) || !add(plan, SHM, "/dev/shm", false, error) ||
        !add(plan, "/proc", "/proc", false, error) || !add(plan, "/sys", "/sys", true, error) ||
        !add(plan, shim, RW_VIEW_SHIM, true, error))
        return false;
    RW_EACH_FIELD (Rw__Image__Mount, mount, command->image, mounts) {
        g_autofree char *source = rw_bytes_to_string(mount->source);
        g_autofree char *target = rw_bytes_to_string(mount->target);
        if (!g_path_is_absolute(source))
            return rw_fail(error, RW_ERROR_INVALID, "cannot mount '%s': not an absolute path",
                           source);
        if (!add_guarded(plan, source, *target ? target : source, mount->read_only, error))
            return false;
    }
    if (!add_guarded(plan, directory, directory, false, error))
        return false;
    g_array_sort(plan->mounts, outer_first);
    return true;
}

/* Between these two, an image's links lead where they will for the job, and never out of it. */
static bool step_in(const char *folder, GError **error)
{
    return chroot(folder) == 0 || rw_fail_errno(error, "cannot enter it");
}

static bool step_out(const Plan *plan, GError **error)
{
    return (fchdir(plan->host) == 0 && chroot(".") == 0 && fchdir(plan->stage) == 0) ||
           rw_fail_errno(error, "cannot leave it");
}

/* As realpath, for a path whose end need not exist. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real != NULL || g_str_equal(path, "/"))
        return real ?: g_strdup(path);
    g_autofree char *parent = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *real_parent = resolve(parent);
    return g_build_filename(real_parent, name, NULL);
}

static bool make_file(const char *path, bool is_folder, GError **error)
{
    g_autofree char *folder = is_folder ? g_strdup(path) : g_path_get_dirname(path);
    return access(path, F_OK) == 0 ||
           (g_mkdir_with_parents(folder, 0755) == 0 &&
            (is_folder || mknod(path, S_IFREG | 0644, 0) == 0)) ||
           rw_fail_errno(error, "cannot create %s", path);
}

/* These two run with the image as the root, and the stage as the current directory. */
static bool add_mount_point(const Mount *mount, GError **error)
{
    g_autofree char *real = resolve(mount->target);
    g_autofree char *path = g_build_filename(EXTRAS, real, NULL);
    return make_file(path, mount->is_folder, error);
}

static bool add_text(const char *path, const char *text, bool keep_own, GError **error)
{
    g_autofree char *folder = resolve("/etc");
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *extra = g_build_filename(EXTRAS, folder, name, NULL);
    keep_own &= g_file_test(path, G_FILE_TEST_IS_REGULAR);
    g_autofree char *own = keep_own ? rw_file_read(path, NULL, NULL) : NULL;
    g_autofree char *whole = g_strconcat(text ?: "", own, NULL);
    return make_file(extra, false, error) && rw_file_write_text(extra, whole, error);
}

/* Programs look up their user and their host. Read beforehand, from the host's databases. */
typedef struct {
    char *user, *group, *hosts, *resolver;
} Names;

static void names_clear(Names *names)
{
    g_free(names->user);
    g_free(names->group);
    g_free(names->hosts);
    g_free(names->resolver);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Names, names_clear)

static Names look_up_names(const RwView *view)
{
    const struct passwd *user = getpwuid(view->uid);
    const struct group *group = getgrgid(view->gid);
    return (Names){
        g_strdup_printf("%s:x:%u:%u::%s:/bin/sh\n", user ? user->pw_name : "user", view->uid,
                        view->gid, user ? user->pw_dir : "/"),
        g_strdup_printf("%s:x:%u:\n", group ? group->gr_name : "user", view->gid),
        rw_file_read("/etc/hosts", NULL, NULL),
        rw_file_read("/etc/resolv.conf", NULL, NULL),
    };
}

static bool add_extras(const Plan *plan, const Names *names, GError **error)
{
    if (!step_in(IMAGE, error))
        return false;
    for (guint i = 0; i < plan->mounts->len; i++)
        if (!add_mount_point(&g_array_index(plan->mounts, Mount, i), error))
            return false;
    return add_text("/etc/passwd", names->user, true, error) &&
           add_text("/etc/group", names->group, true, error) &&
           add_text("/etc/hosts", names->hosts, false, error) &&
           add_text("/etc/resolv.conf", names->resolver, false, error) && step_out(plan, error);
}

/* Without an upper layer, an overlay cannot be written. */
static bool mount_all(const Plan *plan, GError **error)
{
    if (mount("image", RW_VIEW_ROOT, "overlay", MS_RDONLY | MS_NOSUID | MS_NODEV,
              "lowerdir=" EXTRAS ":" IMAGE) < 0)
        return rw_fail_errno(error, "cannot mount it as an overlay");
    if (!step_in(RW_VIEW_ROOT, error))
        return false;
    for (guint i = 0; i < plan->mounts->len; i++) {
        const Mount *mount = &g_array_index(plan->mounts, Mount, i);
        if (!make_file(mount->target, mount->is_folder, error))
            return false;
        if (move_mount(mount->tree, "", AT_FDCWD, mount->target,
                       MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) < 0)
            return rw_fail_errno(error, "cannot mount on %s", mount->target);
        if (mount->read_only && !rw_namespace_make_read_only(mount->target, error))
            return false;
    }
    return step_out(plan, error);
}

/* Its size is no limit, since what a job puts in /dev/shm counts as that job's memory. */
static bool set_stage(const char *cache, const char *root, GError **error)
{
    g_autofree char *stage = g_build_filename(cache, "stage", NULL);
    if (!rw_make_folder(stage, error))
        return false;
    return (mount("stage", stage, "tmpfs", MS_NOSUID | MS_NODEV, "size=100%,mode=700") == 0 &&
            chdir(stage) == 0 && mkdir(RW_VIEW_ROOT, 0755) == 0 && mkdir(IMAGE, 0755) == 0 &&
            mkdir(SHM, 0700) == 0 && mount(root, IMAGE, NULL, MS_BIND, NULL) == 0) ||
           rw_fail_errno(error, "cannot mount it");
}

bool rw_view_build(RwView *view, const Rw__Command *command, const char *root, GError **error)
{
    *view = (RwView){geteuid(), getegid()};
    g_auto(Names) names = look_up_names(view);
    g_autofree char *cache = rw_bytes_to_string(command->image->cache);
    if (!rw_namespace_enter(&view->rootless, error) || !set_stage(cache, root, error))
        return false;

    rw_autofd int host = open("/", O_PATH | O_CLOEXEC), stage = open(".", O_PATH | O_CLOEXEC);
    g_autoptr(GArray) mounts = g_array_new(FALSE, FALSE, sizeof(Mount));
    g_array_set_clear_func(mounts, mount_clear);
    Plan plan = {mounts, {cache, root}, host, stage};
    return list_mounts(&plan, command, error) && add_extras(&plan, &names, error) &&
           mount_all(&plan, error);
}
