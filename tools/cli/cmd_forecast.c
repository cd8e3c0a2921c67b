/* forecast, which rankwise-offline carries out. */
#include "tools/cli/commands.h"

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
