/* apps and profile, which rankwise-offline carries out. */
#include "tools/cli/commands.h"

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
