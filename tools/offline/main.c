/* rankwise-offline: the commands that drive the core themselves. `rankwise` execs it, so that other
 * commands need not load its libraries. */
#include "tools/cli/commands.h"
#include "tools/offline/apps.h"
#include "tools/offline/forecast.h"
#include "tools/offline/plan.h"
#include "tools/offline/profile.h"
#include "tools/offline/replay.h"
#include "tools/offline/simulate.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
    RwCliCommand plan = rw_command_plan, simulate = rw_command_simulate;
    RwCliCommand apps = rw_command_apps, profile = rw_command_profile;
    RwCliCommand forecast = rw_command_forecast, replay = rw_command_replay;
    replay.run = rw_offline_replay;
    forecast.run = rw_offline_forecast;
    apps.run = rw_offline_apps;
    profile.run = rw_offline_profile;
    plan.run = rw_offline_plan;
    simulate.run = rw_offline_simulate;
    return rw_cli_main(
        (const RwCliCommand *[]){&apps, &profile, &plan, &simulate, &replay, &forecast, NULL},
        argv);
}
