#include "agent/launch/supervisor/script.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/launch/folder.h"
#include "common/error.h"
#include "common/file.h"
#include "common/slurm.h"

/* In the task's folder: a link to a copy that lies elsewhere. */
#define BESIDE "script-beside"

/* As the kernel reads "#!": a program, and the rest of the line as one argument. Reading it here
 * lets the copy lie where nothing may be executed. */
static void add_interpreter(GStrvBuilder *words, const char *text)
{
    g_autofree char *line = g_str_has_prefix(text, "#!")
                                ? g_strstrip(g_strndup(text + 2, strcspn(text + 2, "\n")))
                                : g_strdup("");
    char *argument = line, *program = strsep(&argument, " \t");
    g_strv_builder_add(words, *program != '\0' ? program : "/bin/sh");
    if (argument != NULL)
        g_strv_builder_add(words, g_strchug(argument));
}

/* A shell script does so by $0. Python and others look for modules there without a word. */
static bool looks_in_own_folder(const char *text)
{
    bool is_shell =
        !g_str_has_prefix(text, "#!") || g_regex_match_simple("^#!.*sh\\b", text, G_REGEX_RAW, 0);
    return !is_shell || g_regex_match_simple("\\$\\{?0|BASH_SOURCE", text, G_REGEX_RAW, 0);
}

static bool write_copy(const char *path, const char *text)
{
    rw_autofd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    return fd >= 0 && rw_write_all(fd, text, strlen(text));
}

/* A hidden file beside the original, so that its folder is the original's. NULL if that fails. */
static char *copy_beside(const Rw__Task *task, const char *original, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(original), *name = g_path_get_basename(original);
    g_autofree char *path = g_strdup_printf("%s/.rankwise-%08x-%s", folder, g_random_int(), name);
    g_autofree char *link = rw_folder_path(task->name, BESIDE);
    return symlink(path, link) == 0 && write_copy(path, text) ? g_steal_pointer(&path) : NULL;
}

static char *copy_privately(const Rw__Task *task, const char *original, const char *text,
                            GError **error)
{
    g_autofree char *folder = rw_folder_path(task->name, "script");
    g_autofree char *name = g_path_get_basename(original);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    mkdir(folder, 0700);
    unlink(path);
    if (write_copy(path, text))
        return g_steal_pointer(&path);
    rw_set_errno_error(error, "cannot write %s", path);
    return NULL;
}

/* A container sees the job's directory, and not much else. */
static bool is_in_sight(const Rw__Command *command, const char *path)
{
    g_autofree char *directory = rw_bytes_to_string(command->directory);
    g_autofree char *plain = g_canonicalize_filename(path, NULL);
    return command->image == NULL ||
           (g_str_has_prefix(plain, directory) && plain[strlen(directory)] == '/');
}

GStrv rw_script_install(const Rw__Task *task, GError **error)
{
    g_autofree char *text = rw_bytes_to_string(task->command->script->text);
    g_autofree char *original = rw_bytes_to_string(task->command->program);
    rw_script_remove(task); /* of a start before a resize */
    g_autofree char *path = looks_in_own_folder(text) && is_in_sight(task->command, original)
                                ? copy_beside(task, original, text)
                                : NULL;
    if (path == NULL && (path = copy_privately(task, original, text, error)) == NULL)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    add_interpreter(words, text);
    g_strv_builder_add(words, path);
    return g_strv_builder_end(words);
}

void rw_script_remove(const Rw__Task *task)
{
    if (task->command->script == NULL)
        return;
    g_autofree char *link = rw_folder_path(task->name, BESIDE);
    g_autofree char *path = g_file_read_link(link, NULL);
    if (path != NULL)
        unlink(path);
    unlink(link);
}

static char *file_for(ProtobufCBinaryData pattern, const Rw__Task *task, GStrv environment)
{
    if (pattern.len == 0)
        return NULL;
    g_autofree char *text = rw_bytes_to_string(pattern);
    g_autofree char *name = rw_slurm_file_name(text, environment);
    g_autofree char *directory = rw_bytes_to_string(task->command->directory);
    return g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(directory, name, NULL);
}

void rw_script_add_redirections(GStrvBuilder *argv, const Rw__Task *task, GStrv environment)
{
    const Rw__Script__Slurm *slurm = task->command->script->slurm;
    g_autofree char *output = file_for(slurm->output, task, environment);
    g_autofree char *errors = file_for(slurm->error, task, environment) ?: g_strdup(output);
    if (output != NULL)
        g_strv_builder_add_many(argv, "--output", output, NULL);
    if (errors != NULL)
        g_strv_builder_add_many(argv, "--error", errors, NULL);
    if (slurm->append || task->generation > 0)
        g_strv_builder_add(argv, "--append");
}
