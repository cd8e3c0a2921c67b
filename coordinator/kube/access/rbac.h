/* The admin service for a cluster's users, over HTTPS. Kubernetes says who each caller is, and its
 * RBAC what they may see and do. Nothing is cached, so a change of roles counts at once. */
#pragma once
#include "common/kube/kube.h"
#include "coordinator/api/admin.h"

typedef struct RwClusterApi RwClusterApi;

/* Free it before the service. */
RwClusterApi *rw_cluster_api_new(RwAdmin *admin, RwKube *kube, GError **error);
void rw_cluster_api_free(RwClusterApi *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwClusterApi, rw_cluster_api_free)
