/* rankwise-agent: puts the layers together. */
#include "agent/launch/local.h"
#include "agent/uplink.h"
#include "common/daemon.h"
#include "common/home.h"
#include "common/rpc/rpc.h"

static const double SAMPLE_SECONDS = 1;

typedef struct {
    char *node, *cgroup;
} Settings;

static bool serve(const Settings *settings, GError **error)
{
    g_autoptr(RwTopology) topology = rw_topology_discover(error);
    if (topology == NULL)
        return false;
    g_autoptr(RwSampler) sampler = rw_sampler_new(topology);
    g_autoptr(RwExecutor) executor =
        rw_local_executor_new(topology, rw_sampler_usage(sampler), settings->cgroup);
    g_autoptr(RwUplink) uplink = rw_uplink_new(&(RwUplinkSettings){
        .address = "unix:" RW_HOME_AGENT_SOCKET,
        .node = settings->node ?: g_get_host_name(),
        .sample_seconds = SAMPLE_SECONDS,
        .topology = topology,
        .sampler = sampler,
        .executor = executor,
    });
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    rw_daemon_run(loop);
    return true;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    static Settings settings;
    const GOptionEntry options[] = {
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &settings.node, "Default: the host's name", "NAME"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &settings.cgroup,
         "Make jobs' cgroups under this one", "PATH"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (rw_daemon_init(&argv, "Measures a node and pins its jobs. `rankwise up` starts it.",
                       options, &error) &&
        rw_daemon_enter_home("agent", &error)) {
        rw_rpc_start();
        serve(&settings, &error);
        rw_rpc_stop();
    }
    return rw_daemon_exit(error);
}
