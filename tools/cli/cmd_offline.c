/* The commands that rankwise-offline carries out. They are described here, for the overview. */
#include "common/error.h"
#include "common/file.h"
#include "tools/cli/commands.h"

int rw_cli_go_offline(char **argv, GError **error)
{
    g_autofree char *program = rw_sibling_program("rankwise-offline");
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_addv(builder, (const char **)argv);
    g_auto(GStrv) whole = g_strv_builder_end(builder);
    execv(program, whole);
    rw_set_errno_error(error, "cannot execute %s", program);
    return RW_EXIT_FAILED;
}

const RwCliCommand rw_command_images = {
    .name = "images",
    .operands = "[prune]",
    .summary = "List the container images that have been unpacked, or remove those not in use",
    .examples = "  rankwise images\n"
                "  rankwise images prune\n",
    .most_operands = 1,
    .run = rw_cli_go_offline,
};

const RwCliCommand rw_command_apps = {
    .name = "apps",
    .operands = "[show APP | import FILE | forget APP]",
    .summary = "List, show, import or forget the run times that have been learned",
    .examples = "  rankwise apps show solver\n"
                "  rankwise apps import runs.csv     with the columns app,ranks,seconds\n"
                "  rankwise apps --json > apps.json  to import on another machine\n"
                "  rankwise apps forget solver\n",
    .most_operands = 2,
    .run = rw_cli_go_offline,
};

const RwCliCommand rw_command_profile = {
    .name = "profile",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "Run a program at doubling sizes, one at a time, and learn how it scales",
    .examples = "  rankwise profile -- ./solver case.in           from 1 rank to every core\n"
                "  rankwise profile -n 4..64 --sizes square --repeat 3 -- ./bt\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = rw_cli_go_offline,
};

const RwCliCommand rw_command_simulate = {
    .name = "simulate",
    .operands = "WORKLOAD",
    .summary = "Compare rankwise with FCFS and EASY backfill on an SWF, sacct or JSON Lines log",
    .examples = "  rankwise simulate last-month.sacct --cores 4096 --html report.html\n"
                "  rankwise simulate log.swf.gz --flexible 0      every job keeps its size\n"
                "  rankwise simulate jobs.jsonl --cluster site.yaml --schedule out.csv\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = rw_cli_go_offline,
};

const RwCliCommand rw_command_replay = {
    .name = "replay",
    .operands = "LOG",
    .summary = "Submit a log's jobs for real, scaled to this cluster, as its users would have",
    .examples = "  rankwise replay log.swf.gz --jobs 200 --speed 3600     an hour each second\n"
                "  rankwise replay december.sacct --logged-cores 4096 --speed 60 --html out.html\n"
                "  rankwise replay log.swf.gz --jobs 500 --speed 10 --study campaign.jsonl\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = rw_cli_go_offline,
};

const RwCliCommand rw_command_forecast = {
    .name = "forecast",
    .operands = "SERIES.csv",
    .summary = "Predict power from a CSV of seconds and watts, as an agent would have",
    .examples = "  rankwise forecast power.csv --ahead 10\n"
                "  rankwise forecast power.csv --json     with the predictor that was used\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = rw_cli_go_offline,
};

const RwCliCommand rw_command_backup = {
    .name = "backup",
    .operands = "FILE",
    .summary = "Copy the queue, the past jobs and what was learned, while jobs run on",
    .examples = "  rankwise backup monday.db\n"
                "  rankwise backup - | gzip > monday.db.gz\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = rw_cli_go_offline,
};

const RwCliCommand rw_command_restore = {
    .name = "restore",
    .operands = "FILE",
    .summary = "Replace the database with a backup, and hold the jobs that were waiting in it",
    .examples = "  rankwise restore monday.db\n"
                "  zcat monday.db.gz | rankwise restore -\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = rw_cli_go_offline,
};
