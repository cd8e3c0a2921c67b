/* rankwise-agent: puts the layers together. */
#include "agent/enforce/pods/executor.h"
#include "agent/enforce/pods/removal.h"
#include "agent/launch/local.h"
#include "agent/launch/system.h"
#include "agent/power/check.h"
#include "agent/sensors/commands.h"
#include "agent/sensors/sensor.h"
#include "agent/uplink.h"
#include "common/daemon.h"
#include "common/home.h"
#include "common/rpc/rpc.h"

static const double SAMPLE_SECONDS = 1;
/* Where the DaemonSet mounts the node's own files. */
static const char HOST[] = "/host";

typedef struct {
    char *node, *cgroup;
    char *probe_address, *pcm_recording;
    gboolean system, kubernetes, observe_only;
    gboolean survey, calibrate, restore_power, check_hardware;
    RwExporterOptions metrics;
} Settings;

static RwExecutor *make_executor(const Settings *settings, RwTopology *topology, RwUsage *usage)
{
    if (!settings->kubernetes)
        return rw_local_executor_new(topology, usage, settings->cgroup);
    return rw_pod_executor_new(&(RwPodSettings){
        .host = HOST,
        .state = ".",
        .observe_only = settings->observe_only,
        .topology = topology,
        .usage = usage,
    });
}

static bool serve(const Settings *settings, GError **error)
{
    g_autoptr(RwKube) kube = settings->kubernetes ? rw_kube_new(error) : NULL;
    if (settings->kubernetes && kube == NULL)
        return false;
    g_autoptr(RwTopology) topology =
        kube != NULL ? rw_pod_topology_discover(HOST, error) : rw_topology_discover(error);
    if (topology == NULL)
        return false;
    g_autoptr(RwSampler) sampler = rw_sampler_new(topology);
    g_autoptr(RwSensors) sensors = rw_sensors_new(topology, sampler, settings->probe_address);
    g_autoptr(RwPower) power = rw_power_new(kube != NULL ? HOST : rw_sensor_root(), topology, ".");
    g_autoptr(RwExecutor) executor = make_executor(settings, topology, rw_sampler_usage(sampler));
    const char *node = settings->node ?: g_get_host_name();
    g_autoptr(RwUplink) uplink = rw_uplink_new(
        &(RwUplinkSettings){
            .address = "unix:" RW_HOME_AGENT_SOCKET,
            .kube = kube,
            .node = node,
            .sample_seconds = SAMPLE_SECONDS,
            .topology = topology,
            .sensors = sensors,
            .power = power,
            .executor = executor,
            .metrics = settings->metrics,
        },
        error);
    if (uplink == NULL)
        return false;
    g_autoptr(RwRemoval) removal = kube != NULL ? rw_removal_new(kube) : NULL;
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    rw_daemon_run(loop);
    g_clear_pointer(&uplink, rw_uplink_free); /* so that no assignment follows the release */
    if (removal != NULL && rw_removal_is_final(removal, node)) {
        g_message("rankwise is leaving this node, so every cgroup is given back");
        rw_pod_executor_release(executor);
    }
    return true;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    static Settings settings;
    const GOptionEntry options[] = {
        {"node", 0, 0, G_OPTION_ARG_FILENAME, &settings.node, "Default: the host's name", "NAME"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &settings.cgroup,
         "Make jobs' cgroups under this one", "PATH"},
        {"system", 0, 0, G_OPTION_ARG_NONE, &settings.system,
         "Run the jobs of every user of this machine"},
        {"kubernetes", 0, 0, G_OPTION_ARG_NONE, &settings.kubernetes,
         "Pin this node's pods, as a pod of the DaemonSet"},
        {"observe-only", 0, 0, G_OPTION_ARG_NONE, &settings.observe_only,
         "With --kubernetes: measure, but change no cgroup"},
        {"probe-address", 0, 0, G_OPTION_ARG_FILENAME, &settings.probe_address,
         "Let other nodes time round trips to this address", "IP:PORT"},
        RW_EXPORTER_OPTIONS(&settings.metrics),
        {"read-pcm", 0, 0, G_OPTION_ARG_FILENAME, &settings.pcm_recording,
         "Print a recording of `pcm-memory -csv` as JSON lines, and exit", "FILE"},
        {"survey", 0, 0, G_OPTION_ARG_NONE, &settings.survey,
         "Print what can be measured here as JSON, and exit"},
        {"restore-power", 0, 0, G_OPTION_ARG_NONE, &settings.restore_power,
         "Undo the caps and frequency limits that a dead agent left, and exit"},
        {"check-hardware", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &settings.check_hardware},
        {"calibrate", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &settings.calibrate},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!rw_daemon_init(&argv, "Measures a node and pins its jobs. `rankwise up` starts it.",
                        options, &error))
        return rw_daemon_exit(error);
    if (settings.pcm_recording != NULL) {
        rw_print_pcm_recording(settings.pcm_recording, &error);
    } else if (settings.survey) {
        rw_print_survey(&error);
    } else if (settings.restore_power) {
        rw_power_restore(&error);
    } else if (settings.check_hardware) {
        rw_check_hardware(&error);
    } else if (settings.calibrate) {
        rw_serve_calibration();
    } else if (rw_daemon_enter_home("agent", &error) &&
               (!settings.system || rw_system_prepare(&settings.node, &settings.cgroup, &error))) {
        rw_rpc_start();
        serve(&settings, &error);
        rw_rpc_stop();
    }
    return rw_daemon_exit(error);
}
