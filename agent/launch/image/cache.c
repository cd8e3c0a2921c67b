#include "agent/launch/image/cache.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "agent/launch/image/manifest.h"
#include "agent/launch/image/unpack.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"

/* Folders of the cache. */
#define IMAGES "sha256"
#define STAMPS "stamps" /* links from the state of a file to the image that it held */
#define DRAFT "draft"
/* Beside what was unpacked. */
#define ORIGIN "origin"

static const double KEEP_SECONDS = 30 * 24 * 3600;

typedef struct {
    char *path, *tag;
} Source;

static void source_clear(Source *source)
{
    g_free(source->path);
    g_free(source->tag);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Source, source_clear)

/* Both parts of PATH:TAG may have colons of their own. */
static bool find_source(const char *name, Source *source, GError **error)
{
    for (const char *end = name + strlen(name); end != NULL; end = memrchr(name, ':', end - name)) {
        g_autofree char *path = g_strndup(name, end - name);
        if ((source->path = realpath(path, NULL)) != NULL) {
            source->tag = *end != '\0' ? g_strdup(end + 1) : NULL;
            return true;
        }
    }
    return rw_fail_errno(error, "cannot find it (an image is a file or a directory here)");
}

static char *index_of(const Source *source)
{
    return g_build_filename(source->path, "index.json", NULL);
}

static bool is_root_file_system(const Source *source)
{
    g_autofree char *marker = g_build_filename(source->path, "oci-layout", NULL);
    return g_file_test(source->path, G_FILE_TEST_IS_DIR) && access(marker, F_OK) < 0;
}

/* The link for the source as it is now. No write to a file leaves its ctime as it was. */
static char *stamp_of(const char *cache, const Source *source, GError **error)
{
    bool is_layout = g_file_test(source->path, G_FILE_TEST_IS_DIR);
    g_autofree char *path = is_layout ? index_of(source) : g_strdup(source->path);
    struct stat file;
    if (access(path, R_OK) < 0 || stat(path, &file) < 0) {
        rw_set_errno_error(error, "cannot read %s", is_layout ? "its index.json" : "it");
        return NULL;
    }
    if (!S_ISREG(file.st_mode)) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "not a regular file");
        return NULL;
    }
    g_autofree char *state =
        g_strdup_printf("%lx %lx %lx %lx.%lx %s", file.st_dev, file.st_ino, file.st_size,
                        file.st_ctim.tv_sec, file.st_ctim.tv_nsec, source->tag ?: "");
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, state, -1);
    return g_build_filename(cache, STAMPS, name, NULL);
}

static int lock_folder(const char *path, int operation)
{
    rw_autofd int folder = open(path, O_RDONLY | O_DIRECTORY);
    return folder >= 0 && flock(folder, operation) == 0 ? g_steal_fd(&folder) : -1;
}

/* Also clears away what an interrupted holder left. */
static int lock_cache(const char *cache, GError **error)
{
    int lock = chdir(cache) == 0 ? lock_folder(".", LOCK_EX) : -1;
    if (lock < 0)
        rw_set_errno_error(error, "cannot lock %s", cache);
    else
        rw_remove_tree(DRAFT);
    return lock;
}

/* A folder's time is that of its last use. */
static void remove_unless_used(const char *folder, double since)
{
    rw_autofd int lock = lock_folder(folder, LOCK_EX | LOCK_NB);
    struct stat status;
    if (lock >= 0 && fstat(lock, &status) == 0 && (double)status.st_mtime < since &&
        rename(folder, DRAFT) == 0)
        rw_remove_tree(DRAFT);
}

/* With the cache locked. */
static void remove_unused(double since)
{
    g_autoptr(GDir) images = g_dir_open(IMAGES, 0, NULL), stamps = g_dir_open(STAMPS, 0, NULL);
    for (const char *name; images != NULL && (name = g_dir_read_name(images)) != NULL;) {
        g_autofree char *folder = g_build_filename(IMAGES, name, NULL);
        remove_unless_used(folder, since);
    }
    for (const char *name; stamps != NULL && (name = g_dir_read_name(stamps)) != NULL;) {
        g_autofree char *stamp = g_build_filename(STAMPS, name, NULL);
        if (access(stamp, F_OK) < 0)
            unlink(stamp);
    }
}

/* On disk first: after a power cut, nothing would tell a damaged image from a sound one. */
static bool publish(const Source *source, const char *folder, GError **error)
{
    g_autofree char *origin = g_strjoin(":", source->path, source->tag, NULL);
    rw_autofd int here = open(".", O_RDONLY | O_CLOEXEC);
    return rw_file_write_text(RW_UNPACKED "/" ORIGIN, origin, error) &&
           ((syncfs(here) == 0 && rename(RW_UNPACKED, folder) == 0) ||
            rw_fail_errno(error, "cannot store it"));
}

/* In the draft folder, from which an image has the same path as from a stamp. */
static bool unpack(const char *cache, const Source *source, const char *stamp, GError **error)
{
    g_autofree char *name = rw_unpack_fetch(source->path, source->tag, error);
    g_autofree char *after = name != NULL ? stamp_of(cache, source, error) : NULL;
    if (after == NULL)
        return false;
    if (!g_str_equal(after, stamp))
        return rw_fail(error, RW_ERROR_CONFLICT, "it changed while it was being read");
    g_autofree char *folder = g_build_filename("..", IMAGES, name, NULL);
    if (utimensat(AT_FDCWD, folder, NULL, 0) < 0 &&
        !(rw_unpack_apply(name, error) && publish(source, folder, error)))
        return false;
    unlink(stamp);
    return symlink(folder, stamp) == 0 || rw_fail_errno(error, "cannot create %s", stamp);
}

static bool add(const char *cache, const Source *source, const char *stamp, GError **error)
{
    rw_autofd int lock = lock_cache(cache, error);
    if (lock < 0 || access(stamp, F_OK) == 0) /* another may have done it while we waited */
        return lock >= 0;
    if (isatty(STDERR_FILENO))
        fputs("rankwise: unpacking the image, which is done once\n", stderr);
    if (!rw_make_folder(IMAGES, error) || !rw_make_folder(STAMPS, error) ||
        !rw_make_folder(DRAFT, error))
        return false;
    bool added = (chdir(DRAFT) == 0 || rw_fail_errno(error, "cannot enter %s", cache)) &&
                 unpack(cache, source, stamp, error);
    if (chdir(cache) == 0) {
        rw_remove_tree(DRAFT);
        remove_unused(rw_now() - KEEP_SECONDS);
    }
    return added;
}

/* False if it is not there, or was removed while we waited for the lock. */
static bool try_open(const char *cache, const char *digest, RwOpenImage *open)
{
    g_autofree char *folder = g_build_filename(cache, IMAGES, rw_digest_hex(digest), NULL);
    g_autofree char *path = g_build_filename(folder, RW_UNPACKED_CONFIG, NULL);
    rw_autofd int lock = rw_digest_hex(digest) != NULL ? lock_folder(folder, LOCK_SH) : -1;
    g_autoptr(json_t) config = lock >= 0 ? json_load_file(path, 0, NULL) : NULL;
    if (config == NULL)
        return false;
    futimens(lock, NULL);
    *open = (RwOpenImage){g_build_filename(folder, RW_UNPACKED_ROOT, NULL),
                          rw_manifest_environment(config), g_steal_fd(&lock)};
    return true;
}

static bool open_packed(const char *cache, const Source *source, Rw__Image *image,
                        RwOpenImage *open, GError **error)
{
    g_autofree char *stamp = stamp_of(cache, source, error);
    if (stamp == NULL || (access(stamp, F_OK) < 0 && !add(cache, source, stamp, error)))
        return false;
    g_autofree char *folder = g_file_read_link(stamp, NULL);
    g_autofree char *name = g_path_get_basename(folder ?: "");
    g_autofree char *digest = g_strconcat("sha256:", name, NULL);
    if (*image->digest != '\0' && !g_str_equal(image->digest, digest))
        return rw_fail(error, RW_ERROR_CONFLICT, "the file now holds another image");
    rw_set_string(&image->digest, digest);
    return try_open(cache, digest, open) ||
           rw_fail(error, RW_ERROR_UNAVAILABLE, "it was pruned just now; try again");
}

static bool open_source(const char *cache, Rw__Image *image, RwOpenImage *open, GError **error)
{
    g_autofree char *name = rw_bytes_to_string(image->path);
    g_auto(Source) source = {0};
    if (!g_path_is_absolute(name))
        return rw_fail(error, RW_ERROR_INVALID, "not an absolute path");
    if (!find_source(name, &source, error))
        return false;
    if (*image->digest != '\0' || !is_root_file_system(&source))
        return open_packed(cache, &source, image, open, error);
    if (source.tag != NULL)
        return rw_fail(error, RW_ERROR_INVALID, "a root file system has no tags");
    *open = (RwOpenImage){g_steal_pointer(&source.path), g_new0(char *, 1), -1};
    return true;
}

bool rw_cache_open(Rw__Image *image, RwOpenImage *open, GError **error)
{
    g_autofree char *cache =
        image->cache.len > 0 ? rw_bytes_to_string(image->cache) : rw_cache_path(error);
    if (cache == NULL || !rw_make_folder(cache, error))
        return false;
    if (image->cache.len == 0)
        image->cache = rw_bytes_from_string(cache);
    if (*image->digest == '\0')
        return open_source(cache, image, open, error);
    return try_open(cache, image->digest, open) || open_source(cache, image, open, error) ||
           rw_fail_within(error, "its unpacked copy was pruned: ");
}

void rw_open_image_clear(RwOpenImage *image)
{
    if (image->root != NULL)
        rw_close(&image->lock);
    g_free(image->root);
    g_strfreev(image->environment);
}

char *rw_cache_path(GError **error)
{
    g_autofree char *home = rw_home_path();
    g_autofree char *cache = g_build_filename(home, "images", NULL);
    return rw_home_prepare(home, error) && rw_make_folder(cache, error) ? realpath(cache, NULL)
                                                                        : NULL;
}

static json_int_t counted_bytes; /* nftw passes no context */

static int count_entry(const char *path G_GNUC_UNUSED, const struct stat *status, int kind,
                       struct FTW *walk G_GNUC_UNUSED)
{
    if (kind != FTW_NS)
        counted_bytes +=
            status->st_blocks * 512 / (S_ISDIR(status->st_mode) ? 1 : (json_int_t)status->st_nlink);
    return 0;
}

static json_t *describe(const char *images, const char *name)
{
    g_autofree char *folder = g_build_filename(images, name, NULL);
    g_autofree char *path = g_build_filename(folder, ORIGIN, NULL);
    g_autofree char *origin = rw_file_read(path, NULL, NULL);
    g_autofree char *source = g_utf8_make_valid(origin ?: "", -1);
    struct stat status;
    counted_bytes = 0;
    if (stat(folder, &status) < 0 || nftw(folder, count_entry, 16, FTW_PHYS) < 0)
        return NULL;
    return json_pack("{ss+ ss sI sI}", "digest", "sha256:", name, "source", source, "bytes",
                     counted_bytes, "last_used", (json_int_t)status.st_mtime);
}

json_t *rw_cache_list(const char *cache)
{
    json_t *list = json_array();
    g_autofree char *path = g_build_filename(cache, IMAGES, NULL);
    g_autoptr(GDir) images = g_dir_open(path, 0, NULL);
    for (const char *name; images != NULL && (name = g_dir_read_name(images)) != NULL;)
        json_array_append_new(list, describe(path, name));
    return list;
}

bool rw_cache_prune(const char *cache, GError **error)
{
    rw_autofd int lock = lock_cache(cache, error);
    if (lock >= 0)
        remove_unused(G_MAXDOUBLE);
    return lock >= 0;
}
