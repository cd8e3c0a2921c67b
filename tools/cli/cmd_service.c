/* up, down and token. */
#include <stdio.h>

#include "common/error.h"
#include "common/home.h"
#include "common/power_options.h"
#include "common/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/daemons.h"
#include "tools/cli/print.h"

enum {
    DEMO_NODES = 24,
    MOST_DEMO_NODES = 5000,
    MOST_DEMO_JOBS = 100000,
};

static bool settle_demo(RwUpSettings *settings, bool demo, GError **error)
{
    if (!demo && settings->demo_nodes == 0 && settings->demo_jobs == 0)
        return true;
    settings->demo_nodes = settings->demo_nodes ?: DEMO_NODES;
    settings->demo_jobs = settings->demo_jobs ?: settings->demo_nodes;
    if (settings->demo_nodes < 1 || settings->demo_nodes > MOST_DEMO_NODES ||
        settings->demo_jobs < 1 || settings->demo_jobs > MOST_DEMO_JOBS)
        return rw_fail_usage(error, "the demo takes 1 to %d nodes and 1 to %d jobs",
                             MOST_DEMO_NODES, MOST_DEMO_JOBS);
    return true;
}

static bool check_port(const char *flag, int port, int most, GError **error)
{
    return (port >= 0 && port <= most) ||
           rw_fail_usage(error, "%s: not between 1 and %d", flag, most);
}

static bool check_settings(const RwUpSettings *settings, GError **error)
{
    if (settings->log_limit != NULL && !rw_parse_bytes(settings->log_limit, &(uint64_t){0}, error))
        return rw_fail_within(error, "--log-limit: ");
    return check_port("--rest-port", settings->rest_port, UINT16_MAX, error) &&
           check_port("--grpc-port", settings->grpc_port, UINT16_MAX, error) &&
           check_port("--metrics-port", settings->metrics_port, UINT16_MAX - 1, error);
}

static bool set_power(RwClient *client, const Rw__PowerSettings *limits, GError **error)
{
    rw_auto Rw__PowerStatus *status = rw_client_call(client, "SetPower", limits, error);
    return status != NULL;
}

static bool start(const char *home, const RwUpSettings *settings, bool has_options, GError **error)
{
    if (rw_home_is_service())
        return !has_options ||
               rw_fail(error, RW_ERROR_REFUSED,
                       "this machine has the system-wide service, whose options are "
                       "its operator's; set RANKWISE_HOME to start your own");
    if (has_options && rw_daemons_check_up(home, NULL))
        return rw_fail(error, RW_ERROR_REFUSED,
                       "rankwise is already up; stop it to change options");
    return rw_daemons_start(home, settings, error);
}

static void print_status(const Rw__Status *status, const char *home)
{
    RwTable *facts = rw_table_new(NULL);
    if (status->shared)
        rw_table_add_fact(facts, "Service", "system-wide, and up already");
    else
        rw_table_add_fact(facts, "State", "%s", home);
    rw_table_add_fact(facts, "REST", "%s/v1", status->rest_address);
    rw_table_add_fact(facts, "gRPC", "%s", status->grpc_address);
    rw_table_add_fact(facts, "Token", "from `rankwise token`");
    rw_table_print(facts);
}

static int up(char **argv, GError **error)
{
    static RwUpSettings settings;
    static RwPowerOptions power;
    gboolean json = FALSE, demo = FALSE;
    const GOptionEntry options[] = {
        {"rest-port", 0, 0, G_OPTION_ARG_INT, &settings.rest_port, "Default: any free one", "PORT"},
        {"grpc-port", 0, 0, G_OPTION_ARG_INT, &settings.grpc_port, "Default: any free one", "PORT"},
        {"metrics-port", 0, 0, G_OPTION_ARG_INT, &settings.metrics_port,
         "Serve the coordinator's metrics there, and the agent's on the next", "PORT"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &settings.cgroup,
         "A cpuset cgroup, delegated to you, to hold the jobs", "PATH"},
        {"log-limit", 0, 0, G_OPTION_ARG_STRING, &settings.log_limit,
         "The most of a job's output to keep (default: 1G)", "SIZE"},
        RW_OWNER_OPTIONS(&settings.owners),
        RW_POWER_OPTIONS(&power),
        {"demo", 0, 0, G_OPTION_ARG_NONE, &demo, "Simulate a busy cluster, and run nothing"},
        {"demo-nodes", 0, 0, G_OPTION_ARG_INT, &settings.demo_nodes, "Default: 24", "N"},
        {"demo-jobs", 0, 0, G_OPTION_ARG_INT, &settings.demo_jobs,
         "The most that wait; default: one for each node", "N"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    g_autofree char *home = rw_home_path();
    if (!rw_cli_parse(&rw_command_up, argv, options, error) || !settle_demo(&settings, demo, error))
        return RW_EXIT_FAILED;
    rw_auto Rw__PowerSettings *limits = rw_power_options_parse(&power, error);
    if (limits == NULL || !check_settings(&settings, error))
        return rw_cli_blame_usage(error);
    bool has_options = settings.rest_port || settings.grpc_port || settings.metrics_port ||
                       settings.cgroup || settings.log_limit || settings.owners.cores ||
                       settings.owners.shares || settings.demo_nodes;
    if (!start(home, &settings, has_options, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    rw_auto Rw__Status *status = client ? rw_client_call(client, "GetStatus", NULL, error) : NULL;
    if (status == NULL || (rw_power_options_given(&power) && !set_power(client, limits, error)))
        return RW_EXIT_FAILED;

    if (json)
        rw_print_message(status);
    else
        print_status(status, home);
    return 0;
}

const RwCliCommand rw_command_up = {
    .name = "up",
    .summary = "Start your coordinator and agent; run and submit do so when needed",
    .examples = "  rankwise up\n"
                "  rankwise up --demo                        then: rankwise dashboard\n"
                "  taskset -c 0-15 rankwise up               use only these CPUs\n"
                "  RANKWISE_HOME=/scratch/rw rankwise up     keep the state there\n",
    .run = up,
};

static int down(char **argv, GError **error)
{
    gboolean force = FALSE;
    const GOptionEntry options[] = {
        {"force", 'f', 0, G_OPTION_ARG_NONE, &force, "Cancel running and queued jobs first"},
        {NULL},
    };
    g_autofree char *home = rw_home_path();
    if (!rw_cli_parse(&rw_command_down, argv, options, error))
        return RW_EXIT_FAILED;
    if (rw_home_is_service()) {
        rw_say("nothing was stopped: this machine has the system-wide service, which root stops "
               "with `systemctl stop rankwise`; `rankwise cancel` ends your jobs");
        return 0;
    }
    if (!rw_daemons_check_up(home, error)) {
        if ((*error)->code == RW_ERROR_NOT_FOUND)
            g_clear_error(error);
        return 0;
    }
    rw_auto Rw__StopReply *reply = rw_daemons_stop(home, force, error);
    if (reply != NULL)
        RW_EACH_FIELD (char, id, reply, cancelled)
            rw_say("cancelled job %s", id);
    return 0;
}

const RwCliCommand rw_command_down = {
    .name = "down",
    .summary = "Stop your coordinator and agent, unless jobs are unfinished",
    .examples = "  rankwise down\n"
                "  rankwise down --force\n",
    .run = down,
};

static int token(char **argv, GError **error)
{
    if (!rw_cli_parse(&rw_command_token, argv, NULL, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    g_autofree char *secret = client != NULL ? rw_client_token(client, false, error) : NULL;
    if (secret != NULL)
        puts(secret);
    return 0;
}

const RwCliCommand rw_command_token = {
    .name = "token",
    .summary = "Print your token for REST and gRPC, which holds until the coordinator stops",
    .examples = "  rankwise token\n",
    .run = token,
};
