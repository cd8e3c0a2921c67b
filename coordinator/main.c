/* rankwise-coordinator: puts the layers together. */
#include <sys/resource.h>

#include "common/daemon.h"
#include "common/error.h"
#include "common/home.h"
#include "common/owners.h"
#include "common/units.h"
#include "coordinator/api/monitor.h"
#include "coordinator/api/service.h"
#include "coordinator/api/transports.h"
#include "coordinator/demo/demo.h"
#include "coordinator/engine/fleet.h"
#include "coordinator/engine/power.h"
#include "coordinator/engine/retention.h"
#include "coordinator/kube/access/rbac.h"
#include "coordinator/kube/controller.h"
#include "coordinator/kube/identity/gate.h"
#include "coordinator/store/backup.h"

typedef struct {
    int grpc_port, rest_port;
    int demo_nodes, demo_jobs;
    RwOwnerOptions owners;
    RwPowerOptions power;
    RwExporterOptions metrics;
    gboolean kubernetes, system;
    RwServiceSettings service;
    char *log_limit, *user_jobs; /* as typed */
    RwKubeSettings kube;
} Settings;

/* `kube` and `gate` are NULL outside a cluster. */
static bool serve_admin(const Settings *settings, RwEngine *engine, RwRunner *runner, RwKube *kube,
                        RwGate *gate, GError **error)
{
    if (!rw_owners_configure(rw_core_owners(rw_engine_core(engine)), settings->owners.cores,
                             settings->owners.shares, error) ||
        !rw_power_start(engine, &settings->power, error))
        return false;
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    g_autoptr(RwAdmin) admin = rw_admin_new(engine, runner, loop);
    admin->status->simulated = settings->demo_nodes > 0;
    g_autoptr(RwService) service =
        settings->system ? rw_service_new(admin, &settings->service, error) : NULL;
    if (settings->system && service == NULL)
        return false;
    g_autoptr(RwAccess) access = rw_access_new(RW_HOME_TOKEN, error);
    if (access == NULL)
        return false;
    g_autoptr(RwGrpcApi) grpc = rw_grpc_api_new(admin, access, settings->grpc_port, error);
    if (grpc == NULL)
        return false;
    g_autoptr(RwRestApi) rest = rw_rest_api_new(admin, access, settings->rest_port, error);
    if (rest == NULL)
        return false;
    g_autoptr(RwMonitor) monitor = rw_monitor_new(admin, &settings->metrics, error);
    if (monitor == NULL)
        return false;
    g_autoptr(RwLocalApi) local = rw_local_api_new(admin, RW_HOME_ADMIN_SOCKET, error);
    if (local == NULL)
        return false;
    g_autoptr(RwLocalApi) public = service != NULL ? rw_local_api_new_public(admin, error) : NULL;
    if (service != NULL && public == NULL)
        return false;
    g_autoptr(RwClusterApi) users =
        kube != NULL ? rw_cluster_api_new(admin, kube, gate, error) : NULL;
    if (kube != NULL && users == NULL)
        return false;

    g_message("serving REST on %s and gRPC on %s", admin->status->rest_address,
              admin->status->grpc_address);
    rw_daemon_run(loop);
    return true;
}

static bool serve_demo(const Settings *settings, GError **error)
{
    g_autoptr(RwEngine) engine = rw_demo_open_engine(error);
    if (engine == NULL)
        return false;
    g_autoptr(RwRunner) runner =
        rw_demo_runner_new(engine, settings->demo_nodes, MAX(settings->demo_jobs, 0));
    return serve_admin(settings, engine, runner, NULL, NULL, error);
}

static bool serve_cluster(const Settings *settings, RwEngine *engine, GError **error)
{
    g_autoptr(RwKube) kube = rw_kube_new(error);
    if (kube == NULL)
        return false;
    g_autoptr(RwRunner) runner = rw_controller_new(engine, kube, &settings->kube, error);
    if (runner == NULL)
        return false;
    g_autoptr(RwFleet) fleet = rw_fleet_new(engine, runner);
    g_autoptr(RwGate) gate = rw_gate_new(kube, rw_fleet_serve, fleet, error);
    return gate != NULL && serve_admin(settings, engine, runner, kube, gate, error);
}

/* In a cluster the queue can be rebuilt from the MPIJobs, and nobody could reach the volume of a
 * coordinator that kept failing. */
static RwEngine *open_engine(const Settings *settings, GError **error)
{
    RwEngine *engine = rw_engine_open(RW_HOME_DATABASE, error);
    if (!settings->kubernetes || !g_error_matches(*error, RW_ERROR, RW_ERROR_DAMAGED))
        return engine;
    g_warning("starting with an empty database: %s", (*error)->message);
    g_clear_error(error);
    return rw_backup_set_aside(RW_HOME_DATABASE, error) ? rw_engine_open(RW_HOME_DATABASE, error)
                                                        : NULL;
}

/* Agents come in by a socket, not a port: another user could take the port of a dead coordinator
 * and hand the agent commands. */
static bool serve(const Settings *settings, GError **error)
{
    if (settings->demo_nodes > 0)
        return serve_demo(settings, error);
    g_autoptr(RwEngine) engine = open_engine(settings, error);
    if (engine == NULL)
        return false;
    G_GNUC_UNUSED g_autoptr(RwRetention) retention = rw_retention_new(engine);
    if (settings->kubernetes)
        return serve_cluster(settings, engine, error);
    g_autoptr(RwRunner) runner = rw_local_runner_new(engine);
    runner->log_limit = settings->service.log_limit;
    g_autoptr(RwFleet) fleet = rw_fleet_new(engine, runner);
    g_autoptr(RwRpcServer) agents =
        rw_rpc_server_new("unix:" RW_HOME_AGENT_SOCKET, rw_fleet_serve, fleet, error);
    return agents != NULL && serve_admin(settings, engine, runner, NULL, NULL, error);
}

static bool check_port(int port, GError **error)
{
    return (port >= 0 && port <= UINT16_MAX) ||
           rw_fail(error, RW_ERROR_INVALID, "%d is not a port", port);
}

/* Each agent and each client takes a descriptor, and the usual soft limit is 1024. */
static void allow_many_connections(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool read_limits(Settings *settings, GError **error)
{
    RwServiceSettings *service = &settings->service;
    const char *log_limit = settings->log_limit ?: settings->system ? "128M" : "1G";
    if (settings->system && (geteuid() != 0 || settings->kubernetes || settings->demo_nodes > 0))
        return rw_fail(error, RW_ERROR_INVALID, "--system: only root can, and only on one machine");
    if (!rw_parse_bytes(log_limit, &service->log_limit, error))
        return rw_fail_within(error, "--log-limit: ");
    if (service->log_limit < 1 << 20 || service->log_limit > 1ULL << 50)
        return rw_fail(error, RW_ERROR_INVALID, "--log-limit: not between 1M and 1024T");
    return rw_parse_count(settings->user_jobs ?: "20000", INT32_MAX, &service->most_jobs, error) ||
           rw_fail_within(error, "--user-jobs: ");
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    Settings settings = {.service.operators = "rankwise-admin"};
    const GOptionEntry options[] = {
        {"grpc-port", 0, 0, G_OPTION_ARG_INT, &settings.grpc_port, "Default: any free one", "PORT"},
        {"rest-port", 0, 0, G_OPTION_ARG_INT, &settings.rest_port, "Default: any free one", "PORT"},
        {"demo-nodes", 0, 0, G_OPTION_ARG_INT, &settings.demo_nodes, "Simulate a cluster", "N"},
        {"demo-jobs", 0, 0, G_OPTION_ARG_INT, &settings.demo_jobs, "Its waiting jobs", "N"},
        {"kubernetes", 0, 0, G_OPTION_ARG_NONE, &settings.kubernetes, "Run a cluster's MPIJobs"},
        {"named-only", 0, 0, G_OPTION_ARG_NONE, &settings.kube.named_only,
         "Only those whose managedBy names rankwise"},
        {"cluster-domain", 0, 0, G_OPTION_ARG_STRING, &settings.kube.domain,
         "For the names in host files", "DOMAIN"},
        {"system", 0, 0, G_OPTION_ARG_NONE, &settings.system, "Serve every user of this machine"},
        {"operators", 0, 0, G_OPTION_ARG_STRING, &settings.service.operators,
         "With --system: who may act on all jobs (default: rankwise-admin)", "GROUP"},
        {"user-jobs", 0, 0, G_OPTION_ARG_STRING, &settings.user_jobs,
         "With --system: the most unfinished jobs of one user (default: 20000)", "N"},
        {"log-limit", 0, 0, G_OPTION_ARG_STRING, &settings.log_limit,
         "The most of a job's output to keep (default: 1G; with --system 128M)", "SIZE"},
        RW_OWNER_OPTIONS(&settings.owners),
        RW_POWER_OPTIONS(&settings.power),
        RW_EXPORTER_OPTIONS(&settings.metrics),
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (rw_daemon_init(&argv, "Queues, sizes and places MPI jobs. `rankwise up` starts it.",
                       options, &error) &&
        check_port(settings.grpc_port, &error) && check_port(settings.rest_port, &error) &&
        read_limits(&settings, &error) && rw_daemon_enter_home("coordinator", &error)) {
        allow_many_connections();
        rw_rpc_start();
        serve(&settings, &error);
        rw_rpc_stop();
    }
    return rw_daemon_exit(error);
}
