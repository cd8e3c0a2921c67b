/* `rankwise plan` with no daemon: for a cluster file, or for this machine when idle. */
#include "coordinator/core/core.h"
#include "tools/cli/print.h"
#include "tools/offline/cluster_file.h"
#include "tools/offline/commands.h"

static bool add_this_machine(RwCluster *cluster, GError **error)
{
    rw_say("rankwise is not running, so this plans for an idle machine and no earlier runs");
    RwTopology *topology = rw_topology_discover(error);
    if (topology == NULL)
        return false;
    g_autoptr(RwMachine) machine = rw_machine_new(topology);
    rw_cluster_join(cluster, g_get_host_name(), machine, NULL);
    return true;
}

int rw_offline_plan(char **argv, GError **error)
{
    g_auto(RwPlanArguments) arguments = {0};
    g_autoptr(RwCore) core = rw_core_new(0);
    RwCluster *cluster = rw_core_cluster(core);
    if (!rw_plan_arguments_parse(&arguments, argv, error) ||
        !(arguments.cluster != NULL ? rw_cluster_file_load(arguments.cluster, cluster, error)
                                    : add_this_machine(cluster, error)))
        return RW_EXIT_FAILED;
    rw_auto Rw__Plan *plan =
        rw_core_plan(core, g_get_user_name(), arguments.job->request, rw_now(), error);
    return rw_plan_print(&arguments, plan, error);
}
