/* up, down, token and nodes. */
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
        return rw_fail(error, RW_ERROR_INVALID, "the demo takes 1 to %d nodes and 1 to %d jobs",
                       MOST_DEMO_NODES, MOST_DEMO_JOBS);
    return true;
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
    if (limits == NULL)
        return RW_EXIT_FAILED;
    if (settings.metrics_port < 0 || settings.metrics_port >= UINT16_MAX)
        return rw_fail_usage(error, "--metrics-port: not between 1 and %d", UINT16_MAX - 1);
    bool has_options = settings.rest_port || settings.grpc_port || settings.metrics_port ||
                       settings.cgroup || settings.log_limit || settings.owners.cores ||
                       settings.owners.shares || settings.demo_nodes;
    if (!start(home, &settings, has_options, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    rw_auto Rw__Status *status = client ? rw_client_call(client, "GetStatus", NULL, error) : NULL;
    if (status == NULL || (rw_power_options_given(&power) && !set_power(client, limits, error)))
        return RW_EXIT_FAILED;

    if (json) {
        rw_print_json(rw_json_from_message(status));
        return 0;
    }
    RwTable *facts = rw_table_new(NULL);
    if (status->shared)
        rw_table_add_fact(facts, "Service", "system-wide, and up already");
    else
        rw_table_add_fact(facts, "State", "%s", home);
    rw_table_add_fact(facts, "REST", "%s/v1", status->rest_address);
    rw_table_add_fact(facts, "gRPC", "%s", status->grpc_address);
    rw_table_add_fact(facts, "Token", "from `rankwise token`");
    rw_table_print(facts);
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
    if (!rw_cli_parse(&rw_command_token, argv, (GOptionEntry[]){{NULL}}, error))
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

static void add_bandwidth(RwTable *table, const Rw__Readings *readings)
{
    double own = 0, others = 0;
    if (readings == NULL || readings->n_bandwidth == 0) {
        rw_table_add(table, "-");
        return;
    }
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth) {
        own += used->own_gbs;
        others += used->others_gbs;
    }
    rw_table_add(table, "%.1f ours, %.1f others", own, others);
}

static void add_node(RwTable *table, const Rw__Node *node)
{
    const Rw__Sample *sample = node->sample ?: &(Rw__Sample)RW__SAMPLE__INIT;
    double own = 0, others = 0;
    uint64_t available = 0;
    RW_EACH_FIELD (Rw__Sample__Core, core, sample, cores) {
        own += core->own;
        others += core->others;
    }
    RW_EACH_FIELD (Rw__Sample__Memory, memory, sample, memory)
        available += memory->free + memory->cache;

    rw_table_add(table, "%s", node->name);
    rw_table_add(table, "%s", rw_node_state(node->online, node->drained));
    rw_table_add(table, "%u of %u", node->free_cores, node->cores);
    rw_table_add(table, "%u", node->numa_nodes);
    rw_table_add(table, "%zu", node->n_jobs);
    if (node->online && sample->n_cores > 0)
        rw_table_add(table, "%.1f ours, %.1f others", own, others);
    else
        rw_table_add(table, "-");
    rw_table_add(table, "%s of %s", sample->n_memory > 0 ? rw_bytes_text(available).text : "-",
                 rw_bytes_text(node->memory).text);
    add_bandwidth(table, node->online ? sample->readings : NULL);
    const Rw__Power *power = node->online ? sample->power : NULL;
    rw_table_add(table, "%s",
                 power != NULL ? rw_draw_text(power->watts, power->cap_watts).text : "-");
    rw_table_add(table, "%s",
                 node->enforcement != NULL
                     ? rw_enum_name(&rw__enforcement__kind__descriptor, node->enforcement->kind)
                     : "-");
}

static int nodes(char **argv, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {RW_JSON_OPTION(&json), {NULL}};
    if (!rw_cli_parse(&rw_command_nodes, argv, options, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    rw_auto Rw__NodeList *list = client ? rw_client_list_nodes(client, error) : NULL;
    if (list == NULL)
        return RW_EXIT_FAILED;

    if (json) {
        rw_print_json_array(list->nodes, list->n_nodes);
        return 0;
    }
    RwTable *table = rw_table_new("NODE\tSTATE\tFREE CORES\tNUMA\tJOBS\tBUSY CORES\tFREE "
                                  "MEMORY\tMEMORY GB/S\tPOWER\tPINNED BY");
    RW_EACH_FIELD (Rw__Node, node, list, nodes)
        add_node(table, node);
    rw_table_print(table);
    return 0;
}

const RwCliCommand rw_command_nodes = {
    .name = "nodes",
    .summary = "Show each node's cores, load, memory, bandwidth and power",
    .examples = "  rankwise nodes\n"
                "  rankwise nodes --json     with each core's load and each NUMA node's memory\n",
    .run = nodes,
};
