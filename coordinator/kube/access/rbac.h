/* The admin service for a cluster's users, as REST and gRPC over TLS. Kubernetes says who each
 * caller is, and its RBAC what they may see and do. Nothing is cached, so a change of roles counts
 * at once. */
#pragma once
#include "common/kube/kube.h"
#include "coordinator/api/admin.h"
#include "coordinator/kube/identity/gate.h"

typedef struct RwClusterApi RwClusterApi;

/* Its certificate is from the gate's authority. Free it before the service and the gate. */
RwClusterApi *rw_cluster_api_new(RwAdmin *admin, RwKube *kube, RwGate *gate, GError **error);
void rw_cluster_api_free(RwClusterApi *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwClusterApi, rw_cluster_api_free)
