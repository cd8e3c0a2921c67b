#include "tools/cli/script.h"

#include <fcntl.h>

#include "common/command.h"
#include "common/error.h"
#include "common/sbatch.h"
#include "tools/cli/print.h"

enum {
    HEAD_BYTES = 512
};

static bool is_wide_text(const char *head)
{
    return g_str_has_prefix(head, "\xff\xfe") || g_str_has_prefix(head, "\xfe\xff") ||
           memcmp(head, "#\0!", 3) == 0 || memcmp(head, "\0#\0!", 4) == 0;
}

/* Up to a byte more than a script may have. NULL for a binary, or for what cannot be read. */
static char *read_text(const char *path, size_t *size)
{
    char head[HEAD_BYTES + 1] = "";
    rw_autofd int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY) : -1;
    ssize_t got = fd >= 0 ? read(fd, head, HEAD_BYTES) : -1;
    if (got <= 0 || (strlen(head) < (size_t)got && *head != '#' && !is_wide_text(head)))
        return NULL;
    g_autofree char *text = g_malloc(RW_MAX_SCRIPT_BYTES + 2);
    if ((got = pread(fd, text, RW_MAX_SCRIPT_BYTES + 1, 0)) < 0)
        return NULL;
    *size = (size_t)got;
    text[got] = '\0';
    bool carries_archive = strlen(text) < *size && strstr(text, "#SBATCH") == NULL;
    return carries_archive && !is_wide_text(head) ? NULL : g_steal_pointer(&text);
}

/* A program that happens to be a script, such as ldd, is run where it is. */
static bool is_installed(const char *path)
{
    g_autofree char *name = g_path_get_basename(path), *folder = g_path_get_dirname(path);
    g_autofree char *on_path = g_find_program_in_path(name), *here = get_current_dir_name();
    bool is_here = g_str_equal(folder, here) || g_str_has_suffix(folder, "/.");
    return (g_strcmp0(on_path, path) == 0 && !is_here) ||
           (access(folder, W_OK) < 0 && access(path, W_OK) < 0 && access(path, X_OK) == 0);
}

/* Once, though a job file may name the script on many lines. */
static void report(const char *name, const char *note)
{
    g_autofree char *line = g_strdup_printf("%s: %s", name, note);
    if (g_quark_try_string(line) == 0)
        rw_say("%s", g_quark_to_string(g_quark_from_string(line)));
}

static bool change_directory(Rw__Command *command, const char *wanted, GError **error)
{
    g_autofree char *directory = realpath(wanted, NULL);
    if (directory == NULL)
        return rw_fail_errno(error, "--chdir: cannot find %s", wanted);
    g_free(command->directory.data);
    command->directory = rw_bytes_from_string(directory);
    return true;
}

static bool adopt(Rw__SubmitJobRequest *job, RwSbatch *sbatch, const char *path, GError **error)
{
    Rw__Command *command = job->command;
    Rw__Script__Slurm *slurm = sbatch->script->slurm;
    g_autofree char *name = g_path_get_basename(path),
                    *here = rw_bytes_to_string(command->directory);
    rw_sbatch_apply(sbatch, job->request);
    if (slurm != NULL) {
        rw_set_string(&slurm->job_name, *job->request->app != '\0' ? job->request->app : name);
        slurm->submit_directory = rw_bytes_from_string(here);
    }
    command->launcher = RW__COMMAND__LAUNCHER__NONE;
    command->program = rw_bytes_from_string(path);
    command->script = g_steal_pointer(&sbatch->script);
    return sbatch->directory == NULL || change_directory(command, sbatch->directory, error);
}

static bool has_directives(const char *text)
{
    return g_str_has_prefix(text, "#SBATCH") || strstr(text, "\n#SBATCH") != NULL;
}

/* "bash job.sh" would hide the script's lines from us, and run it once for each rank. */
static bool check_shell(const Rw__Command *command, const char *program, GError **error)
{
    g_autofree char *shell = g_path_get_basename(program);
    if (command->n_arguments < 2 ||
        !g_strv_contains((const char *[]){"sh", "bash", "zsh", NULL}, shell))
        return true;
    g_autofree char *name = rw_bytes_to_string(command->arguments[1]);
    g_autofree char *text = read_text(name, &(size_t){0});
    return text == NULL || !has_directives(text) ||
           rw_fail(error, RW_ERROR_INVALID,
                   "%s has #SBATCH lines: name it without '%s', so that they are read", name,
                   program);
}

bool rw_cli_adopt_script(Rw__SubmitJobRequest *job, GError **error)
{
    const Rw__Command *command = job->command;
    if (command->n_arguments == 0)
        return true;
    size_t size;
    g_autofree char *name = rw_bytes_to_string(command->arguments[0]);
    g_autofree char *found = strchr(name, '/') == NULL ? g_find_program_in_path(name) : NULL;
    g_autofree char *path = rw_command_resolve(command, found ?: name);
    g_autofree char *text = read_text(path, &size);
    if (text == NULL)
        return check_shell(command, name, error);
    bool runs_once = command->launcher == RW__COMMAND__LAUNCHER__NONE;
    if (!runs_once && command->launcher != RW__COMMAND__LAUNCHER__AUTO) {
        if (has_directives(text))
            report(name, "ignoring its #SBATCH lines, since --launcher runs it for each rank");
        return true;
    }
    if (size > RW_MAX_SCRIPT_BYTES && !has_directives(text) && (!runs_once || is_installed(path)))
        return true;

    g_auto(RwSbatch) sbatch = {0};
    if (!rw_sbatch_parse(&sbatch, text, size, error))
        return rw_fail_within(error, "%s: ", name);
    const ProtobufCBinaryData *copy = &sbatch.script->text;
    bool is_program = access(path, X_OK) == 0 || (copy->len > 2 && !memcmp(copy->data, "#!", 2));
    if (!sbatch.has_directives && (!runs_once || !is_program || is_installed(path)))
        return true;
    RW_EACH (char, note, sbatch.notes)
        report(name, note);
    if (command->image != NULL && strstr(text, "srun ") != NULL)
        report(name, "there is no srun in a container; use mpirun");
    return adopt(job, &sbatch, path, error) || rw_fail_within(error, "%s: ", name);
}

bool rw_cli_check_single(const Rw__SubmitJobRequest *job, GError **error)
{
    const Rw__Script__Slurm *slurm = rw_command_slurm(job->command);
    return slurm == NULL || *slurm->array == '\0' ||
           rw_fail(error, RW_ERROR_INVALID, "the script asks for an array; use `rankwise submit`");
}
