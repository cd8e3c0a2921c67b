/* rankwise-offline: the commands that drive the core themselves. `rankwise` execs it, so that other
 * commands need not load its libraries. */
#include "tools/cli/commands.h"
#include "tools/offline/plan.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
    RwCliCommand plan = rw_command_plan;
    plan.run = rw_offline_plan;
    return rw_cli_main((const RwCliCommand *[]){&plan, NULL}, argv);
}
