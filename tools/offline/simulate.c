#include "tools/offline/simulate.h"

#include <sys/stat.h>

#include "common/error.h"
#include "common/options.h"
#include "common/owners.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"
#include "tools/offline/cluster_file.h"
#include "tools/simulate/html.h"
#include "tools/simulate/progress.h"
#include "tools/simulate/read.h"
#include "tools/simulate/schedulers.h"

typedef struct {
    const char *workload;
    char *cores, *cluster, *policy, *schedule, *html;
    RwOwnerOptions owners;
    RwAssumptions assumptions;
    gboolean json;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    g_free(arguments->cores);
    g_free(arguments->owners.cores);
    g_free(arguments->owners.shares);
    g_free(arguments->cluster);
    g_free(arguments->policy);
    g_free(arguments->schedule);
    g_free(arguments->html);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static const RwAssumptions USUAL = {.flexible = 1, .spread = 4, .seed = 1};

static const char *misuse(const Arguments *arguments)
{
    const RwAssumptions *assumed = &arguments->assumptions;
    if (arguments->cores != NULL && arguments->cluster != NULL)
        return "give either --cores or --cluster";
    if (!g_strv_contains((const char *[]){"rankwise", "easy", "fcfs", NULL}, arguments->policy))
        return "--policy: expected rankwise, easy or fcfs";
    if (!(assumed->flexible >= 0 && assumed->flexible <= 1))
        return "--flexible: expected a share from 0 to 1";
    return assumed->spread < 1 ? "--spread: expected 1 or more" : NULL;
}

static bool parse(Arguments *arguments, char **argv, GError **error)
{
    const GOptionEntry options[] = {
        {"cores", 0, 0, G_OPTION_ARG_STRING, &arguments->cores,
         "One flat pool of this many cores (default: an SWF log's MaxProcs)", "N"},
        {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &arguments->cluster,
         "The machines that this YAML file describes", "FILE"},
        {"policy", 0, 0, G_OPTION_ARG_STRING, &arguments->policy,
         "rankwise (the default), easy or fcfs; the last two always run", "NAME"},
        {"schedule", 0, 0, G_OPTION_ARG_FILENAME, &arguments->schedule,
         "Write when each job ran under that policy, and at what size", "OUT.csv"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &arguments->html,
         "Write a report with charts, as one self-contained page", "OUT.html"},
        {"flexible", 0, 0, G_OPTION_ARG_DOUBLE, &arguments->assumptions.flexible,
         "The share of a log's jobs that can take other sizes (default: 1)", "SHARE"},
        {"spread", 0, 0, G_OPTION_ARG_INT, &arguments->assumptions.spread,
         "Those take 1/N to N times their logged size (default: 4)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT, &arguments->assumptions.seed,
         "For drawing their scaling curves (default: 1)", "N"},
        RW_OWNER_OPTIONS(&arguments->owners),
        RW_JSON_OPTION(&arguments->json),
        {NULL},
    };
    char **operands = rw_cli_parse(&rw_command_simulate, argv, options, error);
    if (operands == NULL)
        return false;
    arguments->workload = operands[0];
    arguments->policy = arguments->policy ?: g_strdup("rankwise");
    if (misuse(arguments) != NULL)
        g_set_error_literal(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, misuse(arguments));
    return misuse(arguments) == NULL;
}

static bool add_nodes(RwCluster *cluster, const Arguments *arguments, uint32_t cores,
                      GError **error)
{
    if (arguments->cluster != NULL)
        return rw_cluster_file_load(arguments->cluster, cluster, error);
    if (arguments->cores != NULL && !rw_parse_count(arguments->cores, RW_MAX_RANKS, &cores, error))
        return rw_fail_within(error, "--cores: ");
    if (cores == 0)
        return rw_fail(error, RW_ERROR_INVALID,
                       "%s does not say how large its cluster is: give --cores or --cluster",
                       arguments->workload);
    g_autoptr(RwMachine) pool = rw_machine_new_pool(cores);
    rw_cluster_join(cluster, "pool", pool, NULL);
    return true;
}

static bool prepare(RwWorkload *workload, const RwReport *report, GError **error)
{
    if (workload->has_curves && (report->assumptions.flexible != USUAL.flexible ||
                                 report->assumptions.spread != USUAL.spread))
        return rw_fail(error, RW_ERROR_INVALID,
                       "--flexible and --spread are for logs; %s gives each job's own range",
                       report->path);
    rw_workload_prepare(workload, report->cores, &report->assumptions);
    g_autofree char *left_out = rw_workload_describe_left_out(workload);
    return workload->jobs->len > 0 ||
           rw_fail(error, RW_ERROR_INVALID, "%s: no job to simulate%s%s", report->path,
                   *left_out != '\0' ? "; records left out: " : "", left_out);
}

/* Takes the scheduler. */
static const RwScore *add_run(RwReport *report, const char *policy, RwScheduler *taken,
                              GError **error)
{
    g_autoptr(RwScheduler) scheduler = taken;
    g_auto(RwProgress) progress = rw_progress_begin(policy, report->workload->jobs->len);
    GArray *schedule =
        rw_world_run(report->workload, scheduler, rw_progress_show, &progress, error);
    if (schedule == NULL)
        return NULL;
    RwScore *score = rw_score_new(policy, schedule, report->workload, report->cores);
    g_ptr_array_insert(report->scores, 0, score);
    return score;
}

static bool compare(RwReport *report, RwCore *core, const char *policy, GError **error)
{
    const RwCluster *cluster = rw_core_cluster(core);
    GArray *logged = rw_schedule_as_logged(report->workload);
    if (logged != NULL) {
        report->logged = rw_score_new("logged", logged, report->workload, report->cores);
        g_ptr_array_add(report->scores, (gpointer)report->logged);
    }
    /* The baselines refuse nothing. */
    const RwScore *fcfs = add_run(report, "fcfs", rw_scheduler_new_baseline(cluster, false), NULL);
    report->baseline = add_run(report, "easy", rw_scheduler_new_baseline(cluster, true), NULL);
    if (g_str_equal(policy, "rankwise"))
        report->subject = add_run(report, policy, rw_scheduler_new_core(core), error);
    else
        report->subject = g_str_equal(policy, "fcfs") ? fcfs : report->baseline;
    return report->subject != NULL;
}

static void write_schedule(const RwReport *report, FILE *file)
{
    rw_schedule_write(report->subject->schedule, report->workload, file);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Does nothing without a path. */
static bool save(const RwReport *report, const char *path,
                 void (*write)(const RwReport *report, FILE *file), GError **error)
{
    if (path == NULL)
        return true;
    if (is_same_file(path, report->path))
        return rw_fail(error, RW_ERROR_INVALID, "%s is the workload, and was not overwritten",
                       path);
    FILE *file = fopen(path, "we");
    if (file == NULL)
        return rw_fail_errno(error, "cannot write %s", path);
    write(report, file);
    bool written = !ferror(file);
    return (fclose(file) == 0 && written) || rw_fail_errno(error, "cannot write %s", path);
}

int rw_offline_simulate(char **argv, GError **error)
{
    g_auto(Arguments) arguments = {.assumptions = USUAL};
    if (!parse(&arguments, argv, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwWorkload) workload = rw_workload_read(arguments.workload, error);
    g_autoptr(RwCore) core = rw_core_new(0);
    RwCluster *cluster = rw_core_cluster(core);
    if (workload == NULL || !add_nodes(cluster, &arguments, workload->logged_cores, error) ||
        !rw_owners_configure(rw_core_owners(core), arguments.owners.cores, arguments.owners.shares,
                             error))
        return RW_EXIT_FAILED;

    g_autoptr(GPtrArray) scores = g_ptr_array_new_with_free_func((GDestroyNotify)rw_score_free);
    RwReport report = {arguments.workload, workload, arguments.assumptions,
                       (uint32_t)rw_cluster_cores(cluster), scores};
    if (!prepare(workload, &report, error) || !compare(&report, core, arguments.policy, error))
        return RW_EXIT_FAILED;
    if (arguments.json)
        rw_print_json(rw_report_to_json(&report));
    else
        rw_report_print(&report);
    return !save(&report, arguments.schedule, write_schedule, error) ||
           !save(&report, arguments.html, rw_report_write_html, error);
}
