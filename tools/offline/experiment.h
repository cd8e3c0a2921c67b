/* What `simulate` and `replay` share: which jobs of a log to run, beside what, and the report. */
#pragma once
#include "coordinator/core/core.h"
#include "tools/cli/arguments.h"
#include "tools/simulate/report.h"
#include "tools/simulate/world.h"

typedef struct {
    /* From the command line. */
    char *schedule, *html, *study, *study_after;
    int skip, jobs, logged_cores;
    double study_seconds;
    gboolean scale, feedback, json;

    RwWorkload *workload;
    RwReport report;
} RwExperiment;

void rw_experiment_clear(RwExperiment *experiment);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwExperiment, rw_experiment_clear)

/* Parses the shared options beside the command's own. */
bool rw_experiment_parse(RwExperiment *experiment, const RwCliCommand *command, char **argv,
                         const GOptionEntry *own, GError **error);
bool rw_experiment_read(RwExperiment *experiment, GError **error);
/* Fits the workload to a cluster, and adds the campaign of a study. */
bool rw_experiment_prepare(RwExperiment *experiment, uint32_t cores, GError **error);

/* Makes a schedule under this name, which is for showing progress. */
typedef GArray *(*RwRunFunc)(const char *name, const RwWorkload *workload, void *data,
                             GError **error);

/* Puts the run first in the report, as its subject. */
bool rw_experiment_run(RwExperiment *experiment, const char *name, RwRunFunc run, void *data,
                       GError **error);
bool rw_experiment_run_study(RwExperiment *experiment, RwRunFunc run, void *data, GError **error);
/* Adds what the log says, FCFS and EASY, and makes one of them the subject. */
void rw_experiment_run_baselines(RwExperiment *experiment, const RwCluster *cluster, bool fcfs);

/* Prints the report, and writes the files that were asked for. */
bool rw_experiment_report(const RwExperiment *experiment, GError **error);

/* Shows its progress, and frees the scheduler. */
GArray *rw_simulate(const char *name, const RwWorkload *workload, RwScheduler *scheduler,
                    GError **error);
void rw_cluster_add_pool(RwCluster *cluster, uint32_t cores);
