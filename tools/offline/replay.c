/* `rankwise replay`. */
#include "common/error.h"
#include "tools/cli/print.h"
#include "tools/offline/commands.h"
#include "tools/offline/experiment.h"
#include "tools/simulate/live.h"
#include "tools/simulate/pace.h"
#include "tools/simulate/progress.h"
#include "tools/simulate/schedulers.h"

static const double FASTEST = 1e6;

typedef struct {
    const RwReport *report;
    RwClient *client;
} Replay;

static uint32_t count_cores(RwClient *client, GError **error)
{
    rw_auto Rw__NodeList *list = rw_client_list_nodes(client, error);
    if (list == NULL)
        return 0;
    uint32_t cores = 0;
    RW_EACH_FIELD (Rw__Node, node, list, nodes)
        cores += node->online && !node->drained ? node->cores : 0;
    if (cores == 0)
        g_set_error(error, RW_ERROR, RW_ERROR_REFUSED, "no node takes jobs: see `rankwise nodes`");
    return cores;
}

static RwCore *new_core(uint32_t cores)
{
    RwCore *core = rw_core_new(0);
    rw_cluster_add_pool(rw_core_cluster(core), cores);
    return core;
}

static GArray *restore(GArray *schedule, const RwWorkload *workload, double speed)
{
    if (schedule != NULL)
        rw_pace_restore(schedule, workload, speed);
    return schedule;
}

/* The policy goes by the hours that jobs wait and run, so the simulated core sees the same clock as
 * the live one. */
static GArray *predict(const char *name, const RwWorkload *workload, void *data, GError **error)
{
    const RwReport *report = ((const Replay *)data)->report;
    g_autoptr(RwWorkload) paced = rw_pace_workload(workload, report->speed);
    g_autoptr(RwCore) core = new_core(report->cores);
    rw_pace_add_overhead(paced, report->overhead);
    return restore(rw_simulate(name, paced, rw_scheduler_new_core(core), error), workload,
                   report->speed);
}

static GArray *run_live(const char *name, const RwWorkload *workload, void *data, GError **error)
{
    const Replay *replay = data;
    double speed = replay->report->speed;
    g_autoptr(RwWorkload) paced = rw_pace_workload(workload, speed);
    guint jobs = paced->jobs->len;
    rw_say("replaying %u job%s, which the log submits over %s at this speed; Ctrl-C cancels them",
           jobs, rw_plural(jobs),
           rw_duration_text(rw_workload_job(paced, jobs - 1)->ask.submit).text);
    g_auto(RwProgress) progress = rw_progress_begin("running", name, jobs);
    return restore(rw_live_run(paced, replay->client, rw_progress_show, &progress, error), workload,
                   speed);
}

static bool run(RwExperiment *experiment, RwClient *client, GError **error)
{
    RwReport *report = &experiment->report;
    Replay replay = {report, client};
    uint32_t cores = count_cores(client, error);
    if (cores == 0 || !rw_experiment_prepare(experiment, cores, error))
        return false;
    if (experiment->study != NULL)
        return rw_experiment_run_study(experiment, run_live, &replay, error);

    g_autoptr(RwCore) core = new_core(cores);
    rw_experiment_run_baselines(experiment, rw_core_cluster(core), false);
    if (!rw_live_measure_overhead(client, &report->overhead, error) ||
        !rw_experiment_run(experiment, "rankwise", predict, &replay, error))
        return false;
    report->predicted = report->subject;
    return rw_experiment_run(experiment, "live", run_live, &replay, error);
}

int rw_offline_replay(char **argv, GError **error)
{
    g_auto(RwExperiment) experiment = {.scale = TRUE, .feedback = TRUE, .report.speed = 1};
    const GOptionEntry options[] = {
        {"speed", 0, 0, G_OPTION_ARG_DOUBLE, &experiment.report.speed,
         "Seconds of the log in each real second (default: 1)", "FACTOR"},
        {NULL},
    };
    if (!rw_experiment_parse(&experiment, &rw_command_replay, argv, options, error))
        return RW_EXIT_FAILED;
    if (!(experiment.report.speed >= 1 && experiment.report.speed <= FASTEST))
        return rw_fail_usage(error, "--speed: expected 1 to %.0f", FASTEST);
    if (!rw_experiment_read(&experiment, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_BRING_UP, error);
    return client == NULL || !run(&experiment, client, error) ||
           !rw_experiment_report(&experiment, error);
}
