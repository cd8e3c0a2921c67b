/* replay, which rankwise-offline carries out. */
#include "tools/cli/commands.h"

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
