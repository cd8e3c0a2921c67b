#include "common/command.h"

#include <errno.h>

#include "common/error.h"
#include "common/home.h"

static bool is_executable(const char *path)
{
    return access(path, X_OK) == 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* Not made canonical: ".." after a symbolic link is the kernel's to resolve. */
char *rw_command_resolve(const Rw__Command *command, const char *path)
{
    g_autofree char *directory = rw_bytes_to_string(command->directory);
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
}

char *rw_command_search_path(const Rw__Command *command, const char *name)
{
    g_auto(GStrv) environment = rw_bytes_to_strv(command->environment, command->n_environment);
    const char *path = g_environ_getenv(environment, "PATH");
    g_auto(GStrv) folders = g_strsplit(path ?: RW_DEFAULT_PATH, ":", -1);
    for (char **folder = folders; *folder != NULL; folder++) {
        g_autofree char *relative = g_build_filename(*folder, name, NULL);
        g_autofree char *candidate = rw_command_resolve(command, relative);
        if (is_executable(candidate))
            return g_steal_pointer(&candidate);
    }
    return NULL;
}

static bool find_program(Rw__Command *command, const char *name, GError **error)
{
    bool bare = strchr(name, '/') == NULL;
    g_autofree char *path = bare ? rw_command_search_path(command, name) : NULL;
    if (path == NULL)
        path = rw_command_resolve(command, name);

    if (bare && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return rw_fail(error, RW_ERROR_NOT_FOUND,
                       "program '%s' not found, on PATH or in the job's directory", name);
    if (access(path, X_OK) < 0)
        return errno == ENOENT ? rw_fail(error, RW_ERROR_NOT_FOUND, "program '%s' not found", name)
                               : rw_fail_errno(error, "cannot execute '%s'", name);
    if (!is_executable(path))
        return rw_fail(error, RW_ERROR_INVALID, "cannot execute '%s': not a regular file", name);
    command->program = rw_bytes_from_string(path);
    return true;
}

static bool starts_ranks(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    name[strcspn(name, ".")] = '\0';
    return g_strv_contains((const char *[]){"mpirun", "mpiexec", "orterun", "prterun", NULL}, name);
}

static bool holds_nul(const ProtobufCBinaryData *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (items[i].len > 0 && memchr(items[i].data, 0, items[i].len) != NULL)
            return true;
    return false;
}

static bool is_no_folder(const char *directory, GError **error)
{
    return rw_fail(error, RW_ERROR_INVALID,
                   "command: directory: '%s' is not the absolute path of a folder", directory);
}

bool rw_command_check_form(const Rw__Command *command, GError **error)
{
    if (command == NULL || command->n_arguments == 0)
        return rw_fail(error, RW_ERROR_INVALID, "command: arguments: no program is named");
    if (holds_nul(command->arguments, command->n_arguments) ||
        holds_nul(command->environment, command->n_environment) ||
        holds_nul(&command->directory, 1))
        return rw_fail(error, RW_ERROR_INVALID, "command: a NUL byte cannot reach a program");
    if (*command->terminal != '\0' && !rw_is_plain_name(command->terminal))
        return rw_fail(error, RW_ERROR_INVALID, "command: terminal: not a plain file name");

    g_autofree char *directory = rw_bytes_to_string(command->directory);
    if (!g_path_is_absolute(directory))
        return is_no_folder(directory, error);
    g_autofree char *name = rw_bytes_to_string(command->arguments[0]);
    if (command->launcher != RW__COMMAND__LAUNCHER__NONE && starts_ranks(name))
        return rw_fail(error, RW_ERROR_INVALID,
                       "rankwise starts mpirun itself, so name only the program: "
                       "rankwise run -n 2 -- ./program. To call mpirun yourself, add "
                       "--launcher none");
    return true;
}

bool rw_command_check(Rw__Command *command, GError **error)
{
    if (!rw_command_check_form(command, error))
        return false;
    g_autofree char *directory = rw_bytes_to_string(command->directory);
    g_autofree char *name = rw_bytes_to_string(command->arguments[0]);
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR))
        return is_no_folder(directory, error);
    return command->program.len > 0 || command->image != NULL || find_program(command, name, error);
}

static char *digest_input(const Rw__Command *command)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, command->directory.data, (gssize)command->directory.len);
    if (command->image != NULL)
        g_checksum_update(sum, command->image->path.data, (gssize)command->image->path.len);
    for (size_t i = 0; i < command->n_arguments; i++) {
        g_checksum_update(sum, (const guchar *)"", 1);
        g_checksum_update(sum, command->arguments[i].data, (gssize)command->arguments[i].len);
    }
    return g_strndup(g_checksum_get_string(sum), 16);
}

void rw_command_complete_request(const Rw__Command *command, Rw__Request *request)
{
    if (command->launcher == RW__COMMAND__LAUNCHER__NONE && request->min_ranks == 0 &&
        request->max_ranks == 0)
        request->min_ranks = request->max_ranks = 1;
    if (command->n_arguments == 0)
        return;
    g_autofree char *program = rw_bytes_to_string(command->arguments[0]);
    if (*request->app == '\0')
        rw_take_string(&request->app, g_path_get_basename(program));
    if (*request->input == '\0')
        rw_take_string(&request->input, digest_input(command));
}

char *rw_command_format(const Rw__Command *command)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:=,+@%";
    GString *line = g_string_new(NULL);
    for (size_t i = 0; command != NULL && i < command->n_arguments; i++) {
        g_autofree char *word = rw_bytes_to_string(command->arguments[i]);
        bool as_it_is = *word != '\0' && word[strspn(word, plain)] == '\0';
        g_autofree char *quoted = as_it_is ? g_strdup(word) : g_shell_quote(word);
        g_string_append_printf(line, "%s%s", i > 0 ? " " : "", quoted);
    }
    return g_string_free(line, FALSE);
}
