/* `rankwise simulate`: runs a workload through the core and the baselines, and compares them. */
#include "common/error.h"
#include "common/options.h"
#include "common/owners.h"
#include "tools/offline/cluster_file.h"
#include "tools/offline/commands.h"
#include "tools/offline/experiment.h"
#include "tools/simulate/schedulers.h"

typedef struct {
    RwExperiment experiment;
    char *cores, *cluster, *policy;
    RwOwnerOptions owners;
    RwCore *unused; /* has had no job yet */
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    rw_experiment_clear(&arguments->experiment);
    g_free(arguments->cores);
    g_free(arguments->owners.cores);
    g_free(arguments->owners.shares);
    g_free(arguments->cluster);
    g_free(arguments->policy);
    g_clear_pointer(&arguments->unused, rw_core_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool check(const Arguments *arguments, GError **error)
{
    if (arguments->cores != NULL && arguments->cluster != NULL)
        return rw_fail_usage(error, "give either --cores or --cluster");
    if (!g_strv_contains((const char *[]){"rankwise", "easy", "fcfs", NULL}, arguments->policy))
        return rw_fail_usage(error, "--policy: expected rankwise, easy or fcfs");
    return arguments->experiment.study == NULL || g_str_equal(arguments->policy, "rankwise") ||
           rw_fail_usage(error, "--study: %s resizes no job", arguments->policy);
}

static bool parse(Arguments *arguments, char **argv, GError **error)
{
    RwExperiment *experiment = &arguments->experiment;
    const GOptionEntry options[] = {
        {"cores", 0, 0, G_OPTION_ARG_STRING, &arguments->cores,
         "One flat pool of this many cores (default: as many as the log's cluster)", "N"},
        {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &arguments->cluster,
         "The machines that this YAML file describes", "FILE"},
        {"policy", 0, 0, G_OPTION_ARG_STRING, &arguments->policy,
         "rankwise (the default), easy or fcfs; the last two always run", "NAME"},
        {"scale", 0, 0, G_OPTION_ARG_NONE, &experiment->scale,
         "Scale the jobs from the log's cluster to this one"},
        {"feedback", 0, 0, G_OPTION_ARG_NONE, &experiment->feedback,
         "Users wait for their earlier jobs where they did in the log"},
        RW_OWNER_OPTIONS(&arguments->owners),
        {NULL},
    };
    if (!rw_experiment_parse(experiment, &rw_command_simulate, argv, options, error))
        return false;
    arguments->policy = arguments->policy ?: g_strdup("rankwise");
    return check(arguments, error);
}

static bool add_nodes(RwCluster *cluster, const Arguments *arguments, GError **error)
{
    uint32_t cores = arguments->experiment.workload->logged_cores;
    if (arguments->cluster != NULL)
        return rw_cluster_file_load(arguments->cluster, cluster, error);
    if (arguments->cores != NULL && !rw_parse_count(arguments->cores, RW_MAX_RANKS, &cores, error))
        return rw_fail_within(error, "--cores: ");
    if (cores == 0)
        return rw_fail(error, RW_ERROR_INVALID,
                       "%s does not say how large its cluster is: give --cores or --cluster",
                       arguments->experiment.report.path);
    rw_cluster_add_pool(cluster, cores);
    return true;
}

static RwCore *new_core(const Arguments *arguments, GError **error)
{
    g_autoptr(RwCore) core = rw_core_new(0);
    const RwOwnerOptions *owners = &arguments->owners;
    if (!add_nodes(rw_core_cluster(core), arguments, error) ||
        !rw_owners_configure(rw_core_owners(core), owners->cores, owners->shares, error))
        return NULL;
    return g_steal_pointer(&core);
}

/* The first run has the core that the cluster was read from, and any other a new one. */
static GArray *run_on_core(const char *name, const RwWorkload *workload, void *data, GError **error)
{
    Arguments *arguments = data;
    g_autoptr(RwCore) core = g_steal_pointer(&arguments->unused) ?: new_core(arguments, error);
    return core != NULL ? rw_simulate(name, workload, rw_scheduler_new_core(core), error) : NULL;
}

static bool run(Arguments *arguments, GError **error)
{
    RwExperiment *experiment = &arguments->experiment;
    const RwCluster *cluster = rw_core_cluster(arguments->unused);
    if (!rw_experiment_prepare(experiment, (uint32_t)rw_cluster_cores(cluster), error))
        return false;
    if (experiment->study != NULL)
        return rw_experiment_run_study(experiment, run_on_core, arguments, error);
    rw_experiment_run_baselines(experiment, cluster, g_str_equal(arguments->policy, "fcfs"));
    return !g_str_equal(arguments->policy, "rankwise") ||
           rw_experiment_run(experiment, "rankwise", run_on_core, arguments, error);
}

int rw_offline_simulate(char **argv, GError **error)
{
    g_auto(Arguments) arguments = {0};
    if (!parse(&arguments, argv, error) || !rw_experiment_read(&arguments.experiment, error))
        return RW_EXIT_FAILED;
    arguments.unused = new_core(&arguments, error);
    return arguments.unused == NULL || !run(&arguments, error) ||
           !rw_experiment_report(&arguments.experiment, error);
}
