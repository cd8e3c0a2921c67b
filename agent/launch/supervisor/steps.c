#include "agent/launch/supervisor/steps.h"

#include <errno.h>

#include "agent/launch/folder.h"
#include "common/command.h"
#include "common/cpuset.h"
#include "common/error.h"
#include "common/file.h"
#include "common/steps.h"

typedef enum {
    MAP,
    BINDER,
    RANKS,
    HYDRA_HOSTS,
    HYDRA_BINDING,
    VALUES
} Value;

/* Open MPI 4 reads the OMPI_ names, Open MPI 5 the PRTE_ ones, and MPICH the HYDRA_ ones. */
static const struct {
    const char *name;
    Value value;
} VARIABLES[] = {
    {RW_MAP_VARIABLE, MAP},
    {RW_BINDER_VARIABLE, BINDER},
    {"OMPI_MCA_orte_fork_agent", BINDER},
    {"OMPI_MCA_orte_set_default_slots", RANKS},
    {"PRTE_MCA_odls_base_exec_agent", BINDER},
    {"PRTE_MCA_prte_set_default_slots", RANKS},
    {"HYDRA_HOST_FILE", HYDRA_HOSTS},
    {"HYDRA_BINDING", HYDRA_BINDING},
};

void rw_steps_forget(GStrv *environment)
{
    if (g_environ_getenv(*environment, RW_MAP_VARIABLE) == NULL)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++)
        *environment = g_environ_unsetenv(*environment, VARIABLES[i].name);
    *environment = g_environ_unsetenv(*environment, RW_SLOTS_VARIABLE);
}

static bool starts_things_side_by_side(const Rw__Command *command)
{
    g_auto(GStrv) words = rw_bytes_to_strv(command->arguments, command->n_arguments);
    g_autofree char *text = command->script != NULL ? rw_bytes_to_string(command->script->text)
                                                    : g_strjoinv(" ", words);
    return g_regex_match_simple("^[^#\n]*([^&>|\n]&(?![&>])|\\b(xargs|parallel|Popen|Pool)\\b)",
                                text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* Hydra cannot start ranks through the shim, and binds those of every mpiexec from the first core
 * on. So where several may run at once, they are left to share the job's cores. */
static char *hydra_binding(const Rw__Task *task)
{
    if (task->ranks == 1 || starts_things_side_by_side(task->command))
        return g_strdup("none");
    GString *text = g_string_new("user:");
    RW_EACH_FIELD (Rw__Binding, binding, task->share, bindings) {
        g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(binding->cpus, NULL) ?: rw_cpuset_new();
        RW_EACH_BIT (cpu, cpus)
            g_string_append_printf(text, "%d+", cpu);
        text->str[text->len - 1] = ',';
    }
    return g_string_free(g_string_truncate(text, text->len - 1), FALSE);
}

static bool link_to_ours(const char *program, const char *link, GError **error)
{
    g_autofree char *target = rw_sibling_program(program);
    return symlink(target, link) == 0 || errno == EEXIST ||
           rw_fail_errno(error, "cannot create %s", link);
}

static bool offer_srun(const char *folder, GStrv *environment, GError **error)
{
    g_autofree char *bin = g_build_filename(folder, "bin", NULL);
    g_autofree char *srun = g_build_filename(bin, "srun", NULL);
    g_autofree char *path = g_strjoin(":", bin, g_environ_getenv(*environment, "PATH"), NULL);
    *environment = g_environ_setenv(*environment, "PATH", path, TRUE);
    return rw_make_folder(bin, error) && link_to_ours("rankwise-srun", srun, error);
}

bool rw_steps_prepare(const Rw__Task *task, const char *map, GStrv *environment, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(map);
    /* Open MPI would split the path at a space, which a home folder may well have. */
    g_autofree char *tmp = rw_folder_follow(task->name, RW_TASK_TMP);
    g_autofree char *binder = g_build_filename(tmp ?: folder, RW_BINDER_NAME, NULL);
    g_autofree char *ranks = g_strdup_printf("%u", task->ranks), *binding = hydra_binding(task);
    g_autofree char *hosts = g_build_filename(folder, "hosts", NULL);
    g_autofree char *host = g_strdup_printf("localhost:%u\n", task->ranks);
    const char *values[VALUES] = {map, binder, ranks, hosts, binding};

    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++)
        *environment =
            g_environ_setenv(*environment, VARIABLES[i].name, values[VARIABLES[i].value], TRUE);
    return link_to_ours("rankwise-shim", binder, error) && rw_file_write_text(hosts, host, error) &&
           (rw_command_slurm(task->command) == NULL || offer_srun(folder, environment, error));
}
