#include "tools/offline/experiment.h"

#include <sys/stat.h>

#include "common/error.h"
#include "common/options.h"
#include "tools/cli/print.h"
#include "tools/simulate/html.h"
#include "tools/simulate/progress.h"
#include "tools/simulate/read.h"
#include "tools/simulate/schedulers.h"
#include "tools/simulate/study.h"

static const RwAssumptions USUAL = {.flexible = 1, .spread = 4, .seed = 1};

void rw_experiment_clear(RwExperiment *experiment)
{
    g_free(experiment->schedule);
    g_free(experiment->html);
    g_free(experiment->study);
    g_free(experiment->study_after);
    g_clear_pointer(&experiment->workload, rw_workload_free);
    g_clear_pointer(&experiment->report.scores, g_ptr_array_unref);
}

static bool check(RwExperiment *experiment, GError **error)
{
    const RwAssumptions *assumed = &experiment->report.assumptions;
    g_autoptr(GError) cause = NULL;
    if (!(assumed->flexible >= 0 && assumed->flexible <= 1))
        return rw_fail_usage(error, "--flexible: expected a share from 0 to 1");
    if (assumed->spread < 1)
        return rw_fail_usage(error, "--spread: expected 1 or more");
    if (experiment->skip < 0)
        return rw_fail_usage(error, "--skip: expected 0 or more");
    if (experiment->logged_cores < 0 || experiment->logged_cores > RW_MAX_RANKS)
        return rw_fail_usage(error, "--logged-cores: expected 1 to %d", RW_MAX_RANKS);
    if (experiment->jobs < 1)
        return rw_fail_usage(error, "--jobs: expected 1 or more");
    if (experiment->study_after == NULL)
        return true;
    if (experiment->study == NULL)
        return rw_fail_usage(error, "--study-after needs --study");
    return rw_parse_duration(experiment->study_after, &experiment->study_seconds, &cause) ||
           rw_fail_usage(error, "--study-after: %s", cause->message);
}

bool rw_experiment_parse(RwExperiment *experiment, const RwCliCommand *command, char **argv,
                         const GOptionEntry *own, GError **error)
{
    RwAssumptions *assumed = &experiment->report.assumptions;
    const GOptionEntry shared[] = {
        {"skip", 0, 0, G_OPTION_ARG_INT, &experiment->skip, "Leave out the first N jobs", "N"},
        {"jobs", 0, 0, G_OPTION_ARG_INT, &experiment->jobs, "Take N jobs at most", "N"},
        {"logged-cores", 0, 0, G_OPTION_ARG_INT, &experiment->logged_cores,
         "The size of the log's cluster (default: an SWF log's MaxProcs)", "N"},
        {"flexible", 0, 0, G_OPTION_ARG_DOUBLE, &assumed->flexible,
         "The share of a log's jobs that can take other sizes (default: 1)", "SHARE"},
        {"spread", 0, 0, G_OPTION_ARG_INT, &assumed->spread,
         "Those take 1/N to N times their logged size (default: 4)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &assumed->seed,
         "For drawing their scaling curves (default: 1)", "N"},
        {"study", 0, 0, G_OPTION_ARG_FILENAME, &experiment->study,
         "Add these jobs as one user's, rigid in one run and resizable in the next", "CAMPAIGN"},
        {"study-after", 0, 0, G_OPTION_ARG_STRING, &experiment->study_after,
         "How long after the log's first job they begin (default: at once)", "TIME"},
        {"schedule", 0, 0, G_OPTION_ARG_FILENAME, &experiment->schedule,
         "Write when each job ran, and at what size", "OUT.csv"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &experiment->html,
         "Write a report with charts, as one self-contained page", "OUT.html"},
        RW_JSON_OPTION(&experiment->json),
    };
    g_autoptr(GArray) options = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
    for (; own->long_name != NULL; own++)
        g_array_append_vals(options, own, 1);
    g_array_append_vals(options, shared, G_N_ELEMENTS(shared));
    *assumed = USUAL;
    experiment->jobs = G_MAXINT;
    char **operands = rw_cli_parse(command, argv, &g_array_index(options, GOptionEntry, 0), error);
    experiment->report.path = operands != NULL ? operands[0] : NULL;
    return operands != NULL && check(experiment, error);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return other != NULL && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Before a run that may take hours. */
static bool check_output(const RwExperiment *experiment, const char *path, GError **error)
{
    if (path == NULL)
        return true;
    if (is_same_file(path, experiment->report.path) || is_same_file(path, experiment->study))
        return rw_fail(error, RW_ERROR_INVALID, "%s is the workload, and was not overwritten",
                       path);
    g_autofree char *folder = g_path_get_dirname(path);
    return access(access(path, F_OK) == 0 ? path : folder, W_OK) == 0 ||
           rw_fail_errno(error, "cannot write %s", path);
}

bool rw_experiment_read(RwExperiment *experiment, GError **error)
{
    const RwAssumptions *assumed = &experiment->report.assumptions;
    RwWorkload *workload = experiment->workload = rw_workload_read(experiment->report.path, error);
    if (workload == NULL || !check_output(experiment, experiment->schedule, error) ||
        !check_output(experiment, experiment->html, error))
        return false;
    workload->logged_cores = (uint32_t)experiment->logged_cores ?: workload->logged_cores;
    workload->feedback = experiment->feedback || experiment->study != NULL;
    if (experiment->scale && workload->logged_cores == 0)
        return rw_fail(error, RW_ERROR_INVALID,
                       "%s does not say how large its cluster is: give --logged-cores",
                       experiment->report.path);
    if (workload->has_curves &&
        (assumed->flexible != USUAL.flexible || assumed->spread != USUAL.spread))
        return rw_fail(error, RW_ERROR_INVALID,
                       "--flexible and --spread are for logs; %s gives each job's own range",
                       experiment->report.path);
    if (experiment->skip > 0 && (guint)experiment->skip >= workload->jobs->len)
        return rw_fail(error, RW_ERROR_INVALID, "--skip: %s has only %u job%s",
                       experiment->report.path, workload->jobs->len,
                       rw_plural(workload->jobs->len));
    rw_workload_cut(workload, experiment->skip, experiment->jobs);
    return true;
}

static bool prepare(RwWorkload *workload, const char *path, uint32_t cores,
                    const RwAssumptions *assumptions, GError **error)
{
    rw_workload_prepare(workload, cores, assumptions);
    g_autofree char *left_out = rw_workload_describe_left_out(workload);
    return workload->jobs->len > 0 ||
           rw_fail(error, RW_ERROR_INVALID, "%s: no job to simulate%s%s", path,
                   *left_out != '\0' ? "; records left out: " : "", left_out);
}

static bool add_campaign(RwExperiment *experiment, GError **error)
{
    RwAssumptions assumptions = experiment->report.assumptions;
    assumptions.flexible = 1;
    g_autoptr(RwWorkload) campaign = rw_workload_read(experiment->study, error);
    if (campaign == NULL ||
        !prepare(campaign, experiment->study, experiment->report.cores, &assumptions, error))
        return false;
    for (guint i = 0; i < campaign->jobs->len; i++) {
        const RwAsk *ask = &rw_workload_job(campaign, i)->ask;
        if (ask->ranks > experiment->report.cores)
            return rw_fail(error, RW_ERROR_INVALID,
                           "%s: job %s asks for %u cores, so it cannot run rigid on %u",
                           experiment->study, ask->id, ask->ranks, experiment->report.cores);
    }
    g_autofree char *left_out = rw_workload_describe_left_out(campaign);
    if (*left_out != '\0')
        rw_say("%s: records left out: %s", experiment->study, left_out);
    rw_study_add(experiment->workload, campaign, experiment->study_seconds);
    return true;
}

bool rw_experiment_prepare(RwExperiment *experiment, uint32_t cores, GError **error)
{
    RwReport *report = &experiment->report;
    report->workload = experiment->workload;
    report->cores = cores;
    report->scores = g_ptr_array_new_with_free_func((GDestroyNotify)rw_score_free);
    if (experiment->scale)
        rw_workload_scale(experiment->workload, cores);
    return prepare(experiment->workload, report->path, cores, &report->assumptions, error) &&
           (experiment->study == NULL || add_campaign(experiment, error));
}

/* Takes the schedule, which may be NULL. */
static const RwScore *add_score(RwReport *report, const char *name, GArray *schedule)
{
    if (schedule == NULL)
        return NULL;
    RwScore *score = rw_score_new(name, schedule, report->workload, report->cores);
    g_ptr_array_insert(report->scores, 0, score);
    return score;
}

bool rw_experiment_run(RwExperiment *experiment, const char *name, RwRunFunc run, void *data,
                       GError **error)
{
    experiment->report.subject =
        add_score(&experiment->report, name, run(name, experiment->workload, data, error));
    return experiment->report.subject != NULL;
}

bool rw_experiment_run_study(RwExperiment *experiment, RwRunFunc run, void *data, GError **error)
{
    g_autoptr(RwWorkload) rigid = rw_study_make_rigid(experiment->workload);
    experiment->report.is_study = true;
    experiment->report.baseline =
        add_score(&experiment->report, "rigid", run("rigid", rigid, data, error));
    return experiment->report.baseline != NULL &&
           rw_experiment_run(experiment, "resizable", run, data, error);
}

GArray *rw_simulate(const char *name, const RwWorkload *workload, RwScheduler *scheduler,
                    GError **error)
{
    g_autoptr(RwScheduler) taken = scheduler;
    g_auto(RwProgress) progress = rw_progress_begin("simulating", name, workload->jobs->len);
    return rw_world_run(workload, taken, rw_progress_show, &progress, error);
}

static const RwScore *add_baseline(RwReport *report, const RwCluster *cluster, bool backfill)
{
    const char *name = backfill ? "easy" : "fcfs";
    RwScheduler *scheduler = rw_scheduler_new_baseline(cluster, backfill);
    /* They refuse nothing. */
    return add_score(report, name, rw_simulate(name, report->workload, scheduler, NULL));
}

void rw_experiment_run_baselines(RwExperiment *experiment, const RwCluster *cluster, bool fcfs)
{
    RwReport *report = &experiment->report;
    report->logged = add_score(report, "logged", rw_schedule_as_logged(experiment->workload));
    const RwScore *in_order = add_baseline(report, cluster, false);
    report->baseline = add_baseline(report, cluster, true);
    report->subject = fcfs ? in_order : report->baseline;
}

void rw_cluster_add_pool(RwCluster *cluster, uint32_t cores)
{
    g_autoptr(RwMachine) pool = rw_machine_new_pool(cores);
    rw_cluster_join(cluster, "pool", pool, NULL);
}

static void write_schedule(const RwReport *report, FILE *file)
{
    rw_schedule_write(report->subject->schedule, report->workload, file);
}

/* Does nothing without a path. */
static bool save(const RwReport *report, const char *path,
                 void (*write)(const RwReport *report, FILE *file), GError **error)
{
    if (path == NULL)
        return true;
    FILE *file = fopen(path, "we");
    if (file == NULL)
        return rw_fail_errno(error, "cannot write %s", path);
    write(report, file);
    bool written = !ferror(file);
    return (fclose(file) == 0 && written) || rw_fail_errno(error, "cannot write %s", path);
}

bool rw_experiment_report(const RwExperiment *experiment, GError **error)
{
    if (experiment->json)
        rw_print_json(rw_report_to_json(&experiment->report));
    else
        rw_report_print(&experiment->report);
    return save(&experiment->report, experiment->schedule, write_schedule, error) &&
           save(&experiment->report, experiment->html, rw_report_write_html, error);
}
