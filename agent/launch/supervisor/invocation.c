#include "agent/launch/supervisor/invocation.h"

#include "agent/launch/folder.h"
#include "agent/launch/supervisor/script.h"
#include "agent/launch/supervisor/steps.h"
#include "agent/launch/supervisor/variables.h"
#include "common/command.h"
#include "common/file.h"
#include "common/slurm.h"

/* Files of the task's folder. */
#define MAP "map"
#define WHOLE "whole" /* a map with one slot, of all cores */
#define ARGUMENTS "arguments"
#define FIRST_FAILURE "first-failure"

static bool write_file(const Rw__Task *task, const char *file, const GString *text, GError **error)
{
    g_autofree char *path = rw_folder_sized_path(task, file);
    return rw_file_write(path, text->str, text->len, error);
}

static bool runs_once(const Rw__Task *task)
{
    return task->command->launcher == RW__COMMAND__LAUNCHER__NONE;
}

static bool write_map(const Rw__Task *task, GError **error)
{
    const Rw__Share *share = task->share;
    g_autoptr(GString) map = g_string_new(NULL);
    RW_EACH_FIELD (Rw__Binding, binding, share, bindings)
        g_string_append_printf(map, "%u %s %s\n", binding->rank, binding->cpus, binding->mems);
    if (!write_file(task, MAP, map, error))
        return false;
    g_string_printf(map, "0 %s %s\n", share->cpus, share->mems);
    return !runs_once(task) || write_file(task, WHOLE, map, error);
}

static void add_bytes(GStrvBuilder *words, ProtobufCBinaryData bytes)
{
    g_autofree char *word = rw_bytes_to_string(bytes);
    g_strv_builder_add(words, word);
}

/* In a file, because mpirun would read some of them as its own: a lone ":" for one. */
static bool write_arguments(const Rw__Task *task, GError **error)
{
    const Rw__Command *command = task->command;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (command->script != NULL) {
        g_auto(GStrv) start = rw_script_install(task, error);
        if (start == NULL)
            return false;
        g_strv_builder_add(words, start[0]);
        g_strv_builder_addv(words, (const char **)start);
    } else {
        add_bytes(words, command->program);
    }
    for (size_t i = command->script != NULL; i < command->n_arguments; i++)
        add_bytes(words, command->arguments[i]);
    g_autofree char *path = rw_folder_sized_path(task, ARGUMENTS);
    return rw_file_write_words(path, words, error);
}

static void add_mpirun(GStrvBuilder *argv, const Rw__Task *task)
{
    g_autofree char *mpirun = rw_bytes_to_string(task->command->mpirun);
    g_autofree char *ranks = g_strdup_printf("%u", task->ranks);
    g_autofree char *host = g_strdup_printf("localhost:%u", task->ranks);

    if (task->command->launcher == RW__COMMAND__LAUNCHER__MPICH)
        g_strv_builder_add_many(argv, mpirun, "-n", ranks, "-hosts", "localhost", NULL);
    if (task->command->launcher != RW__COMMAND__LAUNCHER__OPENMPI)
        return;
    g_strv_builder_add_many(argv, mpirun, "-n", ranks, "--host", host, "--bind-to", "none", NULL);
    if (task->resizable == RW__REQUEST__RESIZABLE__MEMORY) /* or a spawn would abort the job */
        g_strv_builder_add(argv, "--oversubscribe");
}

static void add_shim(GStrvBuilder *argv, const Rw__Task *task)
{
    g_autofree char *shim = rw_sibling_program("rankwise-shim");
    g_autofree char *map = rw_folder_sized_path(task, runs_once(task) ? WHOLE : MAP);
    g_autofree char *arguments = rw_folder_sized_path(task, ARGUMENTS);
    g_autofree char *failure = rw_folder_path(task->name, FIRST_FAILURE);

    g_strv_builder_add_many(argv, shim, "--map", map, "--arguments", arguments, NULL);
    if (task->command->launcher == RW__COMMAND__LAUNCHER__OPENMPI)
        g_strv_builder_add_many(argv, "--rank-from", "OMPI_COMM_WORLD_RANK", NULL);
    else if (task->command->launcher == RW__COMMAND__LAUNCHER__MPICH)
        g_strv_builder_add_many(argv, "--rank-from", "PMI_RANK", "--first-failure", failure, NULL);
}

bool rw_invocation_init(RwInvocation *invocation, const Rw__Task *task, GError **error)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    add_mpirun(argv, task);
    add_shim(argv, task);
    invocation->environment = rw_variables_of_task(task);
    if (rw_command_slurm(task->command) != NULL) {
        invocation->environment = rw_slurm_set_variables(invocation->environment, task);
        rw_script_add_redirections(argv, task, invocation->environment);
    }
    invocation->argv = g_strv_builder_end(argv);
    g_autofree char *map = rw_folder_sized_path(task, MAP);
    return write_map(task, error) && write_arguments(task, error) &&
           (!runs_once(task) || rw_steps_prepare(task, map, &invocation->environment, error));
}

bool rw_invocation_write_for_spawn(const Rw__Task *task, const char *path, GError **error)
{
    g_auto(GStrv) variables = rw_variables_of_size(task);
    g_autofree char *directory = rw_bytes_to_string(task->command->directory);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, "/usr/bin/env", "--chdir", directory, NULL);
    g_strv_builder_addv(argv, (const char **)variables);
    add_shim(argv, task);
    return write_map(task, error) && write_arguments(task, error) &&
           rw_file_write_words(path, argv, error);
}

void rw_invocation_clear(RwInvocation *invocation)
{
    g_clear_pointer(&invocation->argv, g_strfreev);
    g_clear_pointer(&invocation->environment, g_strfreev);
}

int rw_invocation_first_failure(const Rw__Task *task)
{
    g_autofree char *link = rw_folder_path(task->name, FIRST_FAILURE);
    g_autofree char *status = g_file_read_link(link, NULL);
    return status != NULL ? (int)g_ascii_strtoll(status, NULL, 10) : 0;
}
