#include "common/launcher.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "common/command.h"
#include "common/error.h"
#include "common/image.h"

typedef struct {
    Rw__Command__Launcher family; /* AUTO when unknown */
    int generation;               /* of Open MPI: 4 for all up to 4, 5 for later; 0 when unknown */
} Mpi;

static const char *name_of(Mpi mpi)
{
    if (mpi.family == RW__COMMAND__LAUNCHER__MPICH)
        return "MPICH";
    return mpi.generation == 0 ? "Open MPI" : mpi.generation == 4 ? "Open MPI 4" : "Open MPI 5";
}

/* What a program prints in the job's environment. Empty if it cannot run. */
static char *output_of(const Rw__Command *command, const char *const *argv)
{
    g_auto(GStrv) environment = rw_bytes_to_strv(command->environment, command->n_environment);
    g_autofree char *directory = rw_bytes_to_string(command->directory);
    char *output = NULL;
    g_spawn_sync(directory, (char **)argv, environment, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                 &output, NULL, NULL, NULL);
    return output ?: g_strdup("");
}

/* As ldd does, without its shell script: lines of "\tNAME => PATH (ADDRESS)". */
static char *list_libraries(const Rw__Command *command)
{
    Dl_info loader;
    void *base = (void *)getauxval(AT_BASE);
    if (dladdr(base, &loader) == 0)
        return g_strdup("");
    /* $ORIGIN in a library path is the folder of the file itself, not that of a link to it. */
    g_autofree char *program = rw_bytes_to_string(command->program);
    g_autofree char *file = realpath(program, NULL);
    return output_of(command, (const char *[]){loader.dli_fname, "--list", file ?: program, NULL});
}

static Mpi mpi_in(const char *libraries)
{
    if (strstr(libraries, "\tlibmpich") != NULL || strstr(libraries, "\tlibmpi.so.12 ") != NULL)
        return (Mpi){RW__COMMAND__LAUNCHER__MPICH};
    if (strstr(libraries, "\tlibopen-rte") != NULL)
        return (Mpi){RW__COMMAND__LAUNCHER__OPENMPI, 4};
    if (strstr(libraries, "\tlibopen-pal") != NULL)
        return (Mpi){RW__COMMAND__LAUNCHER__OPENMPI, 5};
    return (Mpi){RW__COMMAND__LAUNCHER__AUTO};
}

static Mpi mpi_behind(const Rw__Command *command, const char *mpirun)
{
    g_autofree char *text = output_of(command, (const char *[]){mpirun, "--version", NULL});
    const char *version = strstr(text, "(Open MPI) ") ?: strstr(text, "(OpenRTE) ");
    if (version != NULL)
        return (Mpi){RW__COMMAND__LAUNCHER__OPENMPI,
                     g_ascii_strtoll(strchr(version, ')') + 1, NULL, 10) < 5 ? 4 : 5};
    if (strstr(text, "HYDRA") != NULL || strstr(text, "Intel(R) MPI") != NULL)
        return (Mpi){RW__COMMAND__LAUNCHER__MPICH};
    return (Mpi){RW__COMMAND__LAUNCHER__AUTO};
}

/* An MPI installed under a prefix of its own has PREFIX/lib/libmpi.so and PREFIX/bin/mpirun. */
static char *mpirun_beside(const char *libraries)
{
    const char *line = strstr(libraries, "\tlibmpi.so");
    const char *start = line != NULL ? strchr(line, '/') : NULL;
    if (start == NULL)
        return NULL;
    g_autofree char *library = g_strndup(start, strcspn(start, "(\n"));
    g_autofree char *folder = g_path_get_dirname(library);
    g_autofree char *mpirun = g_build_filename(folder, "../bin/mpirun", NULL);
    return access(mpirun, X_OK) == 0 ? g_steal_pointer(&mpirun) : NULL;
}

static bool try_mpirun(Rw__Command *command, char *candidate, Mpi wanted)
{
    g_autofree char *path = candidate;
    Mpi found = path != NULL ? mpi_behind(command, path) : (Mpi){0};
    if (found.family == RW__COMMAND__LAUNCHER__AUTO ||
        (wanted.family != RW__COMMAND__LAUNCHER__AUTO && found.family != wanted.family) ||
        (wanted.generation != 0 && found.generation != wanted.generation))
        return false;
    command->launcher = found.family;
    command->mpirun = rw_bytes_from_string(path);
    return true;
}

/* Whether a launcher set this NAME=VALUE for one of its ranks, or rankwise for that launcher. */
static bool is_for_a_rank(const char *pair)
{
    return g_regex_match_simple("^(PMIX?_|PRTE_|HYDI_|MPI_LOCAL|OMPI_(?!MCA_)|"
                                "OMPI_MCA_(orte_|ess|pmix|initial_wdir|shmem_RUNTIME|num_procs|"
                                "pml_monitoring|pml=this-program))",
                                pair, G_REGEX_RAW, 0);
}

/* A job that a rank submits is not that rank. Its mpirun would refuse a "recursive call". */
static void forget_rank(Rw__Command *command)
{
    g_auto(GStrv) pairs = rw_bytes_to_strv(command->environment, command->n_environment);
    if (g_environ_getenv(pairs, "OMPI_COMM_WORLD_RANK") == NULL &&
        g_environ_getenv(pairs, "PMI_RANK") == NULL)
        return;
    command->n_environment = 0;
    for (size_t i = 0; pairs[i] != NULL; i++) {
        if (is_for_a_rank(pairs[i]))
            g_free(command->environment[i].data);
        else
            command->environment[command->n_environment++] = command->environment[i];
    }
}

bool rw_launcher_choose(Rw__Command *command, GError **error)
{
    static const char *const other_names[] = {"mpirun.openmpi", "mpirun.mpich", "mpiexec.hydra"};
    forget_rank(command);
    if (command->image != NULL)
        return rw_image_settle(command, error);
    if (command->launcher == RW__COMMAND__LAUNCHER__NONE ||
        (command->mpirun.len > 0 && command->launcher != RW__COMMAND__LAUNCHER__AUTO))
        return true;
    g_autofree char *name = rw_bytes_to_string(command->arguments[0]);
    g_autofree char *libraries = list_libraries(command);
    Mpi linked = mpi_in(libraries), asked = {command->launcher};
    bool is_linked = linked.family != RW__COMMAND__LAUNCHER__AUTO;
    Mpi wanted = is_linked ? linked : asked;

    if (is_linked && asked.family != RW__COMMAND__LAUNCHER__AUTO && asked.family != linked.family)
        return rw_fail(error, RW_ERROR_INVALID,
                       "'%s' is linked to %s, so the launcher of %s cannot start it; leave out "
                       "--launcher",
                       name, name_of(linked), name_of(asked));
    g_autofree char *given = rw_bytes_to_string(command->mpirun);
    g_clear_pointer(&command->mpirun.data, g_free);
    command->mpirun.len = 0;
    if (try_mpirun(command, *given ? g_strdup(given) : rw_command_search_path(command, "mpirun"),
                   wanted) ||
        try_mpirun(command, mpirun_beside(libraries), wanted))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(other_names); i++)
        if (try_mpirun(command, rw_command_search_path(command, other_names[i]), wanted))
            return true;

    if (wanted.family != RW__COMMAND__LAUNCHER__AUTO)
        return rw_fail(error, RW_ERROR_NOT_FOUND,
                       "'%s' needs the mpirun of %s, which is not on PATH", name, name_of(wanted));
    return rw_fail(error, RW_ERROR_NOT_FOUND,
                   "no mpirun of Open MPI or MPICH is on PATH; install one, or run a program that "
                   "needs none with --launcher none");
}
