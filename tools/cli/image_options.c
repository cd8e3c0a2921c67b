#include "tools/cli/image_options.h"

#include "common/image.h"
#include "tools/cli/arguments.h"

static Rw__Image *image_of(Rw__SubmitJobRequest *job)
{
    if (job->command->image == NULL)
        job->command->image = RW_NEW(image);
    return job->command->image;
}

/* ".." after a symbolic link is the kernel's to resolve. */
static char *absolute(const char *path)
{
    g_autofree char *here = g_get_current_dir();
    if (strstr(path, "..") == NULL)
        return g_canonicalize_filename(path, here);
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
}

static gboolean take_image(const char *flag, const char *value, gpointer job, GError **error)
{
    if (*value == '\0' || strstr(value, "://") != NULL)
        return rw_fail_usage(error,
                             "%s: name a file or a directory; to fetch an image, use "
                             "`skopeo copy docker://NAME oci-archive:FILE`",
                             flag);
    g_autofree char *path = absolute(value);
    g_free(image_of(job)->path.data);
    image_of(job)->path = rw_bytes_from_string(path);
    return true;
}

static gboolean take_mount(const char *flag, const char *value, gpointer job, GError **error)
{
    bool read_only = g_str_has_suffix(value, ":ro");
    bool has_mode = read_only || g_str_has_suffix(value, ":rw");
    g_autofree char *paths = g_strndup(value, strlen(value) - (has_mode ? strlen(":ro") : 0));
    g_auto(GStrv) parts = g_strsplit(paths, ":", 2);
    if (*paths == '\0' || *parts[0] == '\0' || (parts[1] != NULL && *parts[1] != '/'))
        return rw_fail_usage(error, "%s: '%s' is not PATH[:/TARGET][:ro]", flag, value);
    g_autofree char *source = absolute(parts[0]);
    rw_image_add_mount(image_of(job), source, parts[1] ?: "", read_only);
    return true;
}

const GOptionEntry rw_image_options[] = {
    {"image", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take_image,
     "Run in a container: an OCI or Docker archive, an OCI layout, or a root file system",
     "PATH[:TAG]"},
    {"mount", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, take_mount,
     "Let the container see this too, beside the current directory", "PATH[:TARGET][:ro]"},
    {NULL},
};

bool rw_image_options_check(const Rw__Command *command, GError **error)
{
    return command->image == NULL || command->image->path.len > 0 ||
           rw_fail_usage(error, "--mount needs --image");
}
