#include "agent/launch/image/unpack.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "agent/launch/image/manifest.h"
#include "agent/launch/image/namespace.h"
#include "common/command.h"
#include "common/error.h"
#include "common/file.h"

/* The tools get these names alone, since they give a meaning to colons in a path. */
#define SOURCE "source"
#define EXTRACTED "extracted"
#define INPUT "input"   /* a layout of one image */
#define OUTPUT "output" /* the same with plain layers, which is all that umoci is sure to read */
#define BLOBS OUTPUT "/blobs/sha256"

enum {
    MAX_JSON_BYTES = 4 << 20
};

static void confine(gpointer data G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    if (!rw_namespace_confine_writes(&error)) {
        fputs(error->message, stderr);
        _exit(1);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* skopeo's or umoci's fatal line without its decoration, or else the first. */
static char *complaint_in(const char *output)
{
    const char *fatal = strstr(output, "level=fatal msg=\"");
    const char *start = fatal != NULL ? strchr(fatal, '"') + 1 : strstr(output, "⨯") ?: output;
    start += g_str_has_prefix(start, "⨯") ? strlen("⨯") : 0;
    size_t length = strcspn(start, "\n");
    g_autofree char *line = g_strndup(start, length - (fatal != NULL && length > 0));
    return g_strstrip(fatal != NULL ? g_strcompress(line) : g_strdup(line));
}

static bool run(const char *const *argv, GError **error)
{
    static char *environment[] = {"PATH=" RW_DEFAULT_PATH, "TMPDIR=.", "HOME=/", NULL};
    g_autofree char *errors = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)argv, environment,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL, confine, NULL, NULL,
                      &errors, &status, NULL))
        return rw_fail(error, RW_ERROR_REFUSED, "unpacking needs %s; install it", argv[0]);
    g_autofree char *complaint = complaint_in(errors);
    return status == 0 || rw_fail(error, RW_ERROR_INVALID, "cannot unpack it: %s",
                                  *complaint != '\0' ? complaint : "the tool was killed");
}

static json_t *load(const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    json_error_t cause = {.text = "not a file of at most 4 MiB"};
    struct stat status;
    bool sane =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= MAX_JSON_BYTES;
    json_t *json = sane ? json_load_file(path, 0, &cause) : NULL;
    if (json == NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "its %s is broken: %s", name, cause.text);
    return json;
}

static bool write_layout(const char *folder, const json_t *index, GError **error)
{
    g_autofree char *text = rw_json_format(index);
    g_autofree char *index_path = g_build_filename(folder, "index.json", NULL);
    g_autofree char *marker = g_build_filename(folder, "oci-layout", NULL);
    return rw_make_folder(folder, error) && rw_file_write_text(index_path, text, error) &&
           rw_file_write_text(marker, "{\"imageLayoutVersion\": \"1.0.0\"}", error);
}

static bool make_link(const char *target, const char *path, GError **error)
{
    return symlink(target, path) == 0 || rw_fail_errno(error, "cannot create %s", path);
}

static bool copy_from(const char *reference, GError **error)
{
    return rw_make_folder(BLOBS, error) &&
           run((const char *[]){"skopeo", "--tmpdir=.", "copy", "--quiet", "--format=oci",
                                "--dest-decompress", reference, ("dir:" BLOBS), NULL},
               error);
}

/* skopeo finds its way through a nested index, but not through the outer one. */
static bool copy_from_layout(const char *folder, const char *tag, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "index.json", NULL);
    g_autofree char *blobs = g_build_filename("..", folder, "blobs", NULL);
    g_autoptr(json_t) index = load(path, error);
    g_autoptr(json_t) narrow = index != NULL ? rw_manifest_narrow_index(index, tag, error) : NULL;
    return narrow != NULL && write_layout(INPUT, narrow, error) &&
           make_link(blobs, INPUT "/blobs", error) && copy_from("oci:" INPUT, error);
}

/* skopeo reads this kind only from an archive, and a compressed one not reliably. */
static bool copy_from_docker(const char *tag, GError **error)
{
    g_autofree char *reference = g_strjoin(":", "docker-archive", "plain.tar", tag, NULL);
    if (!run((const char *[]){"tar", "-cf", "plain.tar", "-C", EXTRACTED, ".", NULL}, error))
        return false;
    rw_remove_tree(EXTRACTED);
    bool copied = copy_from(reference, error);
    unlink("plain.tar");
    return copied;
}

static bool copy_from_archive(const char *tag, GError **error)
{
    if (!rw_make_folder(EXTRACTED, error) ||
        !run((const char *[]){"tar", "-xf", SOURCE, "-C", EXTRACTED, "--no-same-owner", NULL},
             error))
        return false;
    /* Docker now writes both kinds in one, with an index that may name what it has left out. */
    if (access(EXTRACTED "/manifest.json", F_OK) == 0)
        return copy_from_docker(tag, error);
    if (access(EXTRACTED "/index.json", F_OK) == 0)
        return copy_from_layout(EXTRACTED, tag, error);
    return rw_fail(error, RW_ERROR_INVALID,
                   "it is neither an OCI archive nor from `docker save`; if it holds a root "
                   "file system, extract it and name the directory");
}

char *rw_unpack_fetch(const char *path, const char *tag, GError **error)
{
    bool is_layout = g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!make_link(path, SOURCE, error) ||
        !(is_layout ? copy_from_layout(SOURCE, tag, error) : copy_from_archive(tag, error)))
        return NULL;
    rw_remove_tree(EXTRACTED);
    g_autoptr(json_t) manifest = load(BLOBS "/manifest.json", error);
    return manifest != NULL ? rw_manifest_config_name(manifest, error) : NULL;
}

/* skopeo has stored the blobs under their digests, but for the manifest. In that, it calls all of
 * Docker's layers compressed. */
static bool complete_output(GError **error)
{
    g_autoptr(json_t) json = load(BLOBS "/manifest.json", error);
    if (json == NULL)
        return false;
    json_t *layers = json_object_get(json, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++)
        json_object_set_new(json_array_get(layers, i), "mediaType",
                            json_string("application/vnd.oci.image.layer.v1.tar"));
    g_autofree char *manifest = rw_json_format(json);
    size_t size = strlen(manifest);
    g_autofree char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, manifest, (gssize)size);
    g_autofree char *blob = g_build_filename(BLOBS, hex, NULL);
    g_autoptr(json_t) index =
        json_pack("{si s[{ss ss+ sI s{ss}}]}", "schemaVersion", 2, "manifests", "mediaType",
                  "application/vnd.oci.image.manifest.v1+json", "digest", "sha256:", hex, "size",
                  (json_int_t)size, "annotations", "org.opencontainers.image.ref.name", "latest");
    return rw_file_write(blob, manifest, size, error) && write_layout(OUTPUT, index, error);
}

bool rw_unpack_apply(const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(BLOBS, name, NULL);
    g_autoptr(json_t) config = load(path, error);
    g_autofree char *text = config != NULL ? rw_json_format(config) : NULL;
    return config != NULL && rw_manifest_check_platform(config, error) && complete_output(error) &&
           rw_make_folder(RW_UNPACKED, error) &&
           rw_file_write_text(RW_UNPACKED "/" RW_UNPACKED_CONFIG, text, error) &&
           run((const char *[]){"umoci", "raw", "unpack", "--rootless", "--image", OUTPUT,
                                (RW_UNPACKED "/" RW_UNPACKED_ROOT), NULL},
               error);
}
