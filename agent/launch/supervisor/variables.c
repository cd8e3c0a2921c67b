#include "agent/launch/supervisor/variables.h"

#include "agent/launch/folder.h"
#include "agent/launch/supervisor/progress.h"
#include "agent/launch/supervisor/recorder.h"
#include "agent/launch/supervisor/steps.h"
#include "common/command.h"
#include "common/handshake.h"
#include "common/steps.h"

static void set(GStrv *environment, const char *name, const char *value)
{
    if (value != NULL)
        *environment = g_environ_setenv(*environment, name, value, TRUE);
}

static void set_number(GStrv *environment, const char *name, uint32_t number)
{
    g_autofree char *value = g_strdup_printf("%u", number);
    set(environment, name, value);
}

static bool has(GStrv environment, const char *name)
{
    return g_environ_getenv(environment, name) != NULL;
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

static bool chooses_own_transport(GStrv environment)
{
    g_autofree char *file = g_build_filename(g_environ_getenv(environment, "HOME") ?: "/",
                                             ".openmpi/mca-params.conf", NULL);
    return has(environment, "OMPI_MCA_mtl") || has(environment, "OMPI_MCA_pml") ||
           access(file, F_OK) == 0;
}

/* For our own mpirun, and for any that a script runs. */
static void set_for_open_mpi(GStrv *environment, const Rw__Task *task)
{
    /* Concurrent mpiruns race over a shared session folder, and killed ranks leave files behind. */
    g_autofree char *tmp = rw_folder_follow(task->name, RW_TASK_TMP);
    g_autofree char *shm = rw_folder_follow(task->name, RW_TASK_SHM);
    set(environment, "OMPI_MCA_orte_tmpdir_base", tmp);
    set(environment, "PRTE_MCA_prte_tmpdir_base", tmp);
    set(environment, "OMPI_MCA_btl_vader_backing_directory", shm);
    /* Open MPI 4 stops unless it finds one of these, though it needs none on one machine. */
    if (task->command->image != NULL)
        set(environment, "OMPI_MCA_plm_rsh_agent", "ssh : rsh : false");
    if (geteuid() == 0) {
        set(environment, "OMPI_ALLOW_RUN_AS_ROOT", "1");
        set(environment, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    }
    /* Merely loading these costs each start 0.2 s, and without their hardware they are not used. */
    if (!has_fabric() && !chooses_own_transport(*environment))
        set(environment, "OMPI_MCA_mtl", "^psm,psm2,ofi");
}

/* A script hides which MPI its program uses. These make the other MPI fail in MPI_Init, quoting the
 * value, rather than run alone as rank 0. */
static void guard_against_other_mpi(GStrv *environment, Rw__Command__Launcher launcher)
{
    if (launcher == RW__COMMAND__LAUNCHER__OPENMPI) {
        set(environment, RW_MPICH_GUARD_VARIABLE,
            "[this program uses MPICH, so give rankwise --launcher mpich]");
    } else if (launcher == RW__COMMAND__LAUNCHER__MPICH) {
        set(environment, "OMPI_MCA_pml", "this-program-needs-rankwise--launcher=openmpi");
        set(environment, "OMPI_MCA_ess_singleton_isolated", "1"); /* or the message may be lost */
        set(environment, "HYDRA_BINDING", "none");
        set(environment, "I_MPI_PIN", "0");
    }
}

static bool is_recorded(GStrv environment, const Rw__Task *task)
{
    if (task->command->launcher != RW__COMMAND__LAUNCHER__OPENMPI)
        return false;
    return task->recording == RW__TASK__RECORDING__OVER_SHARED_MEMORY
               ? !has_fabric() && !chooses_own_transport(environment)
               : task->recording == RW__TASK__RECORDING__YES;
}

/* All that depends on the task's size. */
static void set_for_size(GStrv *environment, const Rw__Task *task)
{
    g_autofree char *topology = rw_folder_sized_path(task, RW_TASK_TOPOLOGY);
    set_number(environment, "RANKWISE_RANKS", task->ranks);
    if (task->generation > 0)
        set(environment, RW_RESIZED_VARIABLE, "1");
    /* Or mpirun would count, and bind to, the whole machine. */
    set(environment, "HWLOC_XMLFILE", topology);
}

static void set_for_resizing(GStrv *environment, const Rw__Task *task)
{
    g_autofree char *folder = rw_folder_path(task->name, RW_TASK_HANDSHAKE);
    if (task->resizable != RW__REQUEST__RESIZABLE__NO)
        set(environment, RW_HANDSHAKE_VARIABLE, folder);
    if (task->resizable != RW__REQUEST__RESIZABLE__MEMORY)
        return;
    /* Old and new ranks share cores, and talk over TCP. */
    set(environment, "OMPI_MCA_mpi_yield_when_idle", "1");
    if (!has(*environment, "OMPI_MCA_btl_tcp_if_exclude"))
        set(environment, "OMPI_MCA_btl_tcp_if_include", "lo");
}

static void unset_if(GStrv *environment, const char *name, const char *value)
{
    if (g_strcmp0(g_environ_getenv(*environment, name), value) == 0)
        *environment = g_environ_unsetenv(*environment, name);
}

/* They suited the submitter's cores, and would pass for the user's own choice. */
static void forget_default_threads(GStrv *environment)
{
    const char *count = g_environ_getenv(*environment, RW_THREADS_VARIABLE);
    if (count == NULL)
        return;
    unset_if(environment, "OMP_NUM_THREADS", count);
    unset_if(environment, "OMP_PLACES", "cores");
    unset_if(environment, "OMP_PROC_BIND", "close");
    *environment = g_environ_unsetenv(*environment, RW_THREADS_VARIABLE);
}

/* A job that was submitted by another is not that job. */
static void forget_submitter(GStrv *environment)
{
    *environment = g_environ_unsetenv(*environment, RW_HANDSHAKE_VARIABLE);
    *environment = g_environ_unsetenv(*environment, RW_RESIZED_VARIABLE);
    forget_default_threads(environment);
    rw_steps_forget(environment);
}

/* The shim sees to ranks. A script's programs stay unbound: all would take the first core. */
static void offer_threads(GStrv *environment, const Rw__Task *task)
{
    uint32_t cores_per_rank = task->share->cores / MAX(task->share->ranks, 1);
    if (task->command->launcher != RW__COMMAND__LAUNCHER__NONE || cores_per_rank <= 1 ||
        has(*environment, "OMP_NUM_THREADS"))
        return;
    set_number(environment, "OMP_NUM_THREADS", cores_per_rank);
    set_number(environment, RW_THREADS_VARIABLE, cores_per_rank);
}

static void set_all(GStrv *environment, const Rw__Task *task)
{
    forget_submitter(environment);
    if (!has(*environment, "PATH")) /* mpirun cannot start without one */
        set(environment, "PATH", RW_DEFAULT_PATH);
    set(environment, RW_TASK_VARIABLE, task->name);
    set(environment, "RANKWISE_JOB_ID", task->job);
    g_autofree char *progress = rw_progress_file(task);
    set(environment, RW_PROGRESS_VARIABLE, progress);
    set_for_size(environment, task);
    set_for_resizing(environment, task);
    offer_threads(environment, task);
    set(environment, "HWLOC_THISSYSTEM", "1");
    if (is_recorded(*environment, task))
        rw_recorder_prepare(task, environment);
    set_for_open_mpi(environment, task);
    guard_against_other_mpi(environment, task->command->launcher);
}

GStrv rw_variables_of_task(const Rw__Task *task)
{
    GStrv environment = rw_bytes_to_strv(task->command->environment, task->command->n_environment);
    set_all(&environment, task);
    return environment;
}

GStrv rw_variables_of_size(const Rw__Task *task)
{
    GStrv environment = NULL;
    set_for_size(&environment, task);
    return environment;
}
