/* `rankwise simulate`: runs a workload through the core and the baselines, and compares them. */
#include "common/error.h"
#include "common/options.h"
#include "common/owners.h"
#include "tools/offline/cluster_file.h"
#include "tools/offline/commands.h"
#include "tools/offline/experiment.h"
#include "tools/simulate/power.h"
#include "tools/simulate/schedulers.h"

typedef struct {
    RwExperiment experiment;
    char *cores, *cluster, *policy, *power_budget;
    RwPowerTrial trial;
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
    g_free(arguments->power_budget);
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

static bool check_power(Arguments *arguments, GError **error)
{
    double *budget = &arguments->trial.budget;
    if (arguments->power_budget == NULL)
        return true;
    if (!rw_parse_percent(arguments->power_budget, budget, NULL) || *budget < 0.6)
        return rw_fail_usage(error,
                             "--power-budget: expected a part of the peak, from 60%% to 100%%");
    if (arguments->cluster == NULL)
        return rw_fail_usage(error, "--power-budget needs --cluster, since caps are set on nodes");
    return (arguments->experiment.study == NULL && g_str_equal(arguments->policy, "rankwise")) ||
           rw_fail_usage(error, "--power-budget goes with neither --study nor --policy");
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
        {"power-budget", 0, 0, G_OPTION_ARG_STRING, &arguments->power_budget,
         "Keep to this part of the peak, such as 80%, and compare with equal caps", "PERCENT"},
        RW_OWNER_OPTIONS(&arguments->owners),
        {NULL},
    };
    if (!rw_experiment_parse(experiment, &rw_command_simulate, argv, options, error))
        return false;
    arguments->policy = arguments->policy ?: g_strdup("rankwise");
    return check(arguments, error) && check_power(arguments, error);
}

static bool add_nodes(RwCluster *cluster, const Arguments *arguments, GError **error)
{
    uint32_t cores = arguments->experiment.workload->logged_cores;
    if (arguments->cluster != NULL)
        return rw_cluster_file_load(arguments->cluster, cluster, error);
    if (arguments->cores != NULL &&
        !rw_parse_count(arguments->cores, RW_MAX_RANKS, &cores, error)) {
        rw_cli_blame_usage(error);
        return rw_fail_within(error, "--cores: ");
    }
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
    if (core == NULL)
        return NULL;
    RwScheduler *scheduler = arguments->power_budget != NULL
                                 ? rw_scheduler_new_powered(core, &arguments->trial)
                                 : rw_scheduler_new_core(core);
    return rw_simulate(name, workload, scheduler, error);
}

static bool run_under_budget(Arguments *arguments, GError **error)
{
    static const char *const names[] = {"no-budget", "equal-caps", "rankwise"};
    RwReport *report = &arguments->experiment.report;
    RwPowerTrial *trial = &arguments->trial;
    for (RwKeeper keeper = 0; keeper <= RW_KEPT_BY_CORE; keeper++) {
        *trial = (RwPowerTrial){trial->budget, keeper, report->assumptions.seed};
        report->baseline = report->subject;
        if (!rw_experiment_run(&arguments->experiment, names[keeper], run_on_core, arguments,
                               error))
            return false;
        RwScore *score = report->scores->pdata[0];
        score->figures[RW_FIGURE_OVER_BUDGET] = trial->seconds_over / trial->seconds;
        score->figures[RW_FIGURE_ENERGY] = trial->joules;
    }
    return true;
}

static bool run(Arguments *arguments, GError **error)
{
    RwExperiment *experiment = &arguments->experiment;
    const RwCluster *cluster = rw_core_cluster(arguments->unused);
    if (!rw_experiment_prepare(experiment, (uint32_t)rw_cluster_cores(cluster), error))
        return false;
    if (arguments->power_budget != NULL)
        return run_under_budget(arguments, error);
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
