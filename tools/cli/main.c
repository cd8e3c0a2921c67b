/* rankwise: the command line. */
#include "tools/cli/commands.h"

int main(int argc G_GNUC_UNUSED, char **argv)
{
    static const RwCliCommand *const commands[] = {
        &rw_command_run,        &rw_command_submit,
        &rw_command_plan,       &rw_command_jobs,
        &rw_command_show,       &rw_command_logs,
        &rw_command_wait,       &rw_command_cancel,
        &rw_command_rerun,      &rw_command_hold,
        &rw_command_release,    &rw_command_priority,
        &rw_command_resize,     &rw_command_nodes,
        &rw_command_drain,      &rw_command_resume,
        &rw_command_power,      &rw_command_usage,
        &rw_command_images,     &rw_command_apps,
        &rw_command_profile,    &rw_command_simulate,
        &rw_command_replay,     &rw_command_forecast,
        &rw_command_top,        &rw_command_dashboard,
        &rw_command_doctor,     &rw_command_backup,
        &rw_command_restore,    &rw_command_up,
        &rw_command_down,       &rw_command_token,
        &rw_command_completion, NULL,
    };
    return rw_cli_main(commands, argv);
}
