/* Tells an uninstall, after which cgroups must be given back, from an upgrade or a restart. The
 * agent is stopped in the same way for all three. */
#pragma once
#include "common/kube/kube.h"

/* Asks after the agent's own DaemonSet, running the main context meanwhile. */
bool rw_agent_is_uninstalled(RwKube *kube);
