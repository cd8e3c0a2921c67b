/* Tells an uninstall, after which cgroups must be given back, from an upgrade or a restart. The
 * agent is stopped in the same way for all three. */
#pragma once
#include "common/kube/kube.h"

typedef struct RwRemoval RwRemoval;

/* Starts to watch the agent's own DaemonSet. Borrows the client. */
RwRemoval *rw_removal_new(RwKube *kube);
void rw_removal_free(RwRemoval *removal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwRemoval, rw_removal_free)

/* Whether no agent will follow that keeps the node's pins: also when the next one only observes, or
 * the node is no longer selected. May run the main context while it asks the API server. */
bool rw_removal_is_final(RwRemoval *removal, const char *node);
