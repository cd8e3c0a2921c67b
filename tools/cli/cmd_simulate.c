/* simulate, which rankwise-offline carries out. */
#include "tools/cli/commands.h"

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
