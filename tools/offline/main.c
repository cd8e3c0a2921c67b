/* rankwise-offline: the commands that drive the core themselves. `rankwise` execs it, so that other
 * commands need not load its libraries. */
#include "tools/cli/commands.h"
#include "tools/offline/plan.h"
#include "tools/offline/simulate.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
    RwCliCommand plan = rw_command_plan, simulate = rw_command_simulate;
    plan.run = rw_offline_plan;
    simulate.run = rw_offline_simulate;
    return rw_cli_main((const RwCliCommand *[]){&plan, &simulate, NULL}, argv);
}
