/* Every command of the CLI. */
#pragma once
#include "common/units.h"
#include "tools/cli/arguments.h"
#include "tools/cli/client.h"

extern const RwCliCommand rw_command_up, rw_command_down, rw_command_token, rw_command_nodes,
    rw_command_doctor;
extern const RwCliCommand rw_command_run, rw_command_submit, rw_command_plan;
extern const RwCliCommand rw_command_jobs, rw_command_show, rw_command_logs;
extern const RwCliCommand rw_command_top, rw_command_dashboard;
extern const RwCliCommand rw_command_hold, rw_command_release, rw_command_priority,
    rw_command_resize;
extern const RwCliCommand rw_command_drain, rw_command_resume, rw_command_power;
extern const RwCliCommand rw_command_usage, rw_command_completion, rw_command_images;
extern const RwCliCommand rw_command_backup, rw_command_restore;
extern const RwCliCommand rw_command_wait, rw_command_cancel;
extern const RwCliCommand rw_command_simulate, rw_command_forecast, rw_command_rerun,
    rw_command_apps, rw_command_profile, rw_command_replay;

static inline const char *rw_node_state(bool online, bool drained)
{
    return !online ? "offline" : drained ? "drained" : "online";
}

/* With the cap or budget, unless that is 0. */
static inline RwText rw_draw_text(double watts, double limit)
{
    return rw_text("%s%s%s", rw_watts_text(watts).text, limit > 0 ? " of " : "",
                   limit > 0 ? rw_watts_text(limit).text : "");
}

/* Adds the caller's environment, limits and umask. */
void rw_cli_add_context(Rw__Command *command);
/* Does that for a parsed job, and checks its program. */
bool rw_cli_complete_job(Rw__SubmitJobRequest *job, GError **error);

/* What `plan` was asked. Free it with rw_plan_arguments_clear. */
typedef struct {
    Rw__SubmitJobRequest *job;
    char *cluster, *host_file, *rank_file;
    gboolean json;
} RwPlanArguments;

bool rw_plan_arguments_parse(RwPlanArguments *arguments, char **argv, GError **error);
void rw_plan_arguments_clear(RwPlanArguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwPlanArguments, rw_plan_arguments_clear)

/* Prints the plan, which may be NULL, and returns the exit status. */
int rw_plan_print(const RwPlanArguments *arguments, const Rw__Plan *plan, GError **error);

/* Becomes rankwise-offline, which links the core. `argv` starts with the command's name. Returns
 * only on failure. */
int rw_cli_go_offline(char **argv, GError **error);

/* Prints the address and opens a browser on it, by way of a file in the private folder `home`. */
void rw_dashboard_show(const char *home, const char *url, bool url_only);
