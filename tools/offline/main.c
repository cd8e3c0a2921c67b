/* rankwise-offline: the commands that drive the core themselves. `rankwise` execs it, so that other
 * commands need not load its libraries. */
#include "tools/offline/commands.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
    struct {
        RwCliCommand command;
        int (*run)(char **argv, GError **error);
    } own[] = {
        {rw_command_apps, rw_offline_apps},     {rw_command_profile, rw_offline_profile},
        {rw_command_plan, rw_offline_plan},     {rw_command_simulate, rw_offline_simulate},
        {rw_command_replay, rw_offline_replay}, {rw_command_forecast, rw_offline_forecast},
        {rw_command_backup, rw_offline_backup}, {rw_command_restore, rw_offline_restore},
        {rw_command_images, rw_offline_images},
    };
    const RwCliCommand *commands[G_N_ELEMENTS(own) + 1] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        own[i].command.run = own[i].run;
        commands[i] = &own[i].command;
    }
    return rw_cli_main(commands, argv);
}
