#include "agent/launch/supervisor/invocation.h"

#include "agent/launch/folder.h"
#include "agent/launch/supervisor/progress.h"
#include "agent/launch/supervisor/recorder.h"
#include "agent/launch/supervisor/script.h"
#include "agent/launch/supervisor/steps.h"
#include "common/command.h"
#include "common/file.h"
#include "common/handshake.h"
#include "common/slurm.h"
#include "common/steps.h"

/* Files of the task's folder. */
#define MAP "map"
#define WHOLE "whole" /* a map with one slot, of all cores */
#define ARGUMENTS "arguments"
#define FIRST_FAILURE "first-failure"

static char *absolute(const Rw__Task *task, const char *file)
{
    g_autofree char *path = rw_folder_path(task->name, file);
    return g_canonicalize_filename(path, NULL);
}

static char *absolute_sized(const Rw__Task *task, const char *file)
{
    g_autofree char *path = rw_folder_sized_path(task, file);
    return g_canonicalize_filename(path, NULL);
}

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

static void append_word(GString *words, const void *word, size_t length)
{
    g_string_append_c(g_string_append_len(words, word, (gssize)length), '\0');
}

/* In a file, because mpirun would read some of them as its own: a lone ":" for one. */
static bool write_arguments(const Rw__Task *task, GError **error)
{
    const Rw__Command *command = task->command;
    g_autoptr(GString) words = g_string_new(NULL);
    if (command->script != NULL) {
        g_auto(GStrv) start = rw_script_install(task, error);
        if (start == NULL)
            return false;
        append_word(words, start[0], strlen(start[0]));
        for (char **word = start; *word != NULL; word++)
            append_word(words, *word, strlen(*word));
    } else {
        append_word(words, command->program.data, command->program.len);
    }
    for (size_t i = command->script != NULL; i < command->n_arguments; i++)
        append_word(words, command->arguments[i].data, command->arguments[i].len);
    return write_file(task, ARGUMENTS, words, error);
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
    g_autofree char *map = absolute_sized(task, runs_once(task) ? WHOLE : MAP);
    g_autofree char *arguments = absolute_sized(task, ARGUMENTS);
    g_autofree char *failure = absolute(task, FIRST_FAILURE);

    g_strv_builder_add_many(argv, shim, "--map", map, "--arguments", arguments, NULL);
    if (task->command->launcher == RW__COMMAND__LAUNCHER__OPENMPI)
        g_strv_builder_add_many(argv, "--rank-from", "OMPI_COMM_WORLD_RANK", NULL);
    else if (task->command->launcher == RW__COMMAND__LAUNCHER__MPICH)
        g_strv_builder_add_many(argv, "--rank-from", "PMI_RANK", "--first-failure", failure, NULL);
}

static void set(RwInvocation *invocation, const char *name, const char *value)
{
    if (value != NULL)
        invocation->environment = g_environ_setenv(invocation->environment, name, value, TRUE);
}

static void set_number(RwInvocation *invocation, const char *name, uint32_t number)
{
    g_autofree char *value = g_strdup_printf("%u", number);
    set(invocation, name, value);
}

static bool has(const RwInvocation *invocation, const char *name)
{
    return g_environ_getenv(invocation->environment, name) != NULL;
}

static bool has_fabric(void)
{
    static const char *const classes[] = {"/sys/class/infiniband", "/sys/class/cxi"};
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++) {
        g_autoptr(GDir) devices = g_dir_open(classes[i], 0, NULL);
        if (devices != NULL && g_dir_read_name(devices) != NULL)
            return true;
    }
    return false;
}

static bool chooses_own_transport(const RwInvocation *invocation)
{
    g_autofree char *file = g_build_filename(
        g_environ_getenv(invocation->environment, "HOME") ?: "/", ".openmpi/mca-params.conf", NULL);
    return has(invocation, "OMPI_MCA_mtl") || has(invocation, "OMPI_MCA_pml") ||
           access(file, F_OK) == 0;
}

/* For our own mpirun, and for any that a script runs. */
static void set_for_open_mpi(RwInvocation *invocation, const Rw__Task *task)
{
    /* Concurrent mpiruns race over a shared session folder, and killed ranks leave files behind. */
    g_autofree char *tmp = rw_folder_follow(task->name, RW_TASK_TMP);
    g_autofree char *shm = rw_folder_follow(task->name, RW_TASK_SHM);
    set(invocation, "OMPI_MCA_orte_tmpdir_base", tmp);
    set(invocation, "PRTE_MCA_prte_tmpdir_base", tmp);
    set(invocation, "OMPI_MCA_btl_vader_backing_directory", shm);
    if (geteuid() == 0) {
        set(invocation, "OMPI_ALLOW_RUN_AS_ROOT", "1");
        set(invocation, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    }
    /* Merely loading these costs each start 0.2 s, and without their hardware they are not used. */
    if (!has_fabric() && !chooses_own_transport(invocation))
        set(invocation, "OMPI_MCA_mtl", "^psm,psm2,ofi");
}

/* A script hides which MPI its program uses. These make the other MPI fail in MPI_Init, quoting the
 * value, rather than run alone as rank 0. */
static void guard_against_other_mpi(RwInvocation *invocation, Rw__Command__Launcher launcher)
{
    if (launcher == RW__COMMAND__LAUNCHER__OPENMPI) {
        set(invocation, RW_MPICH_GUARD_VARIABLE,
            "[this program uses MPICH, so give rankwise --launcher mpich]");
    } else if (launcher == RW__COMMAND__LAUNCHER__MPICH) {
        set(invocation, "OMPI_MCA_pml", "this-program-needs-rankwise--launcher=openmpi");
        set(invocation, "OMPI_MCA_ess_singleton_isolated", "1"); /* or the message may be lost */
        set(invocation, "HYDRA_BINDING", "none");
        set(invocation, "I_MPI_PIN", "0");
    }
}

static bool is_recorded(const RwInvocation *invocation, const Rw__Task *task)
{
    if (task->command->launcher != RW__COMMAND__LAUNCHER__OPENMPI)
        return false;
    return task->recording == RW__TASK__RECORDING__OVER_SHARED_MEMORY
               ? !has_fabric() && !chooses_own_transport(invocation)
               : task->recording == RW__TASK__RECORDING__YES;
}

/* All that depends on the task's size. */
static void set_for_size(RwInvocation *invocation, const Rw__Task *task)
{
    g_autofree char *topology = absolute_sized(task, RW_TASK_TOPOLOGY);
    set_number(invocation, "RANKWISE_RANKS", task->ranks);
    if (task->generation > 0)
        set(invocation, RW_RESIZED_VARIABLE, "1");
    /* Or mpirun would count, and bind to, the whole machine. */
    set(invocation, "HWLOC_XMLFILE", topology);
}

static void set_for_resizing(RwInvocation *invocation, const Rw__Task *task)
{
    g_autofree char *folder = absolute(task, RW_TASK_HANDSHAKE);
    if (task->resizable != RW__REQUEST__RESIZABLE__NO)
        set(invocation, RW_HANDSHAKE_VARIABLE, folder);
    if (task->resizable != RW__REQUEST__RESIZABLE__MEMORY)
        return;
    /* Old and new ranks share cores, and talk over TCP. */
    set(invocation, "OMPI_MCA_mpi_yield_when_idle", "1");
    if (!has(invocation, "OMPI_MCA_btl_tcp_if_exclude"))
        set(invocation, "OMPI_MCA_btl_tcp_if_include", "lo");
}

/* A job that was submitted by another is not that job. */
static void forget_submitter(RwInvocation *invocation)
{
    invocation->environment = g_environ_unsetenv(invocation->environment, RW_HANDSHAKE_VARIABLE);
    invocation->environment = g_environ_unsetenv(invocation->environment, RW_RESIZED_VARIABLE);
    rw_steps_forget(&invocation->environment);
}

static void make_environment(RwInvocation *invocation, const Rw__Task *task)
{
    const Rw__Command *command = task->command;
    uint32_t cores_per_rank = task->share->cores / MAX(task->share->ranks, 1);

    invocation->environment = rw_bytes_to_strv(command->environment, command->n_environment);
    forget_submitter(invocation);
    if (!has(invocation, "PATH")) /* mpirun cannot start without one */
        set(invocation, "PATH", RW_DEFAULT_PATH);
    set(invocation, RW_TASK_VARIABLE, task->name);
    set(invocation, "RANKWISE_JOB_ID", task->job);
    g_autofree char *progress = rw_progress_file(task);
    set(invocation, RW_PROGRESS_VARIABLE, progress);
    set_for_size(invocation, task);
    set_for_resizing(invocation, task);
    /* The shim sees to ranks. A script's programs stay unbound: all would take the first core. */
    if (runs_once(task) && cores_per_rank > 1 && !has(invocation, "OMP_NUM_THREADS"))
        set_number(invocation, "OMP_NUM_THREADS", cores_per_rank);
    set(invocation, "HWLOC_THISSYSTEM", "1");
    if (is_recorded(invocation, task))
        rw_recorder_prepare(task, &invocation->environment);
    set_for_open_mpi(invocation, task);
    guard_against_other_mpi(invocation, command->launcher);
}

bool rw_invocation_init(RwInvocation *invocation, const Rw__Task *task, GError **error)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    add_mpirun(argv, task);
    add_shim(argv, task);
    make_environment(invocation, task);
    if (task->command->script != NULL && task->command->script->slurm != NULL) {
        invocation->environment = rw_slurm_set_variables(invocation->environment, task);
        rw_script_add_redirections(argv, task, invocation->environment);
    }
    invocation->argv = g_strv_builder_end(argv);
    g_autofree char *map = absolute_sized(task, MAP);
    return write_map(task, error) && write_arguments(task, error) &&
           (!runs_once(task) || rw_steps_prepare(task, map, &invocation->environment, error));
}

bool rw_invocation_write_for_spawn(const Rw__Task *task, const char *path, GError **error)
{
    g_auto(RwInvocation) spawned = {0};
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    set_for_size(&spawned, task);
    g_autofree char *directory = rw_bytes_to_string(task->command->directory);
    g_strv_builder_add_many(argv, "/usr/bin/env", "--chdir", directory, NULL);
    g_strv_builder_addv(argv, (const char **)spawned.environment);
    add_shim(argv, task);
    spawned.argv = g_strv_builder_end(argv);

    g_autoptr(GString) words = g_string_new(NULL);
    for (char **word = spawned.argv; *word != NULL; word++)
        append_word(words, *word, strlen(*word));
    return write_map(task, error) && write_arguments(task, error) &&
           rw_file_write(path, words->str, words->len, error);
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
