#include "agent/enforce/pods/removal.h"

#include "common/error.h"

/* An uninstall takes the agent's account and rights too. No answer proves nothing. */
bool rw_agent_is_uninstalled(RwKube *kube)
{
    static const RwKubeKind daemon_sets = {"/apis/apps/v1", "daemonsets"};
    g_autofree char *path = rw_kube_path(&daemon_sets, rw_kube_namespace(kube), "rankwise-agent");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) own = rw_kube_call_sync(kube, RW_KUBE_GET, path, NULL, &error);
    if (own != NULL)
        return RW_AT(own, "metadata", "deletionTimestamp") != NULL;
    RwErrorCode code = rw_error_code(error);
    return code == RW_ERROR_NOT_FOUND || code == RW_ERROR_FORBIDDEN ||
           code == RW_ERROR_UNAUTHENTICATED;
}
