/* The executor of a Kubernetes node. It starts nothing: it pins the pods that the kubelet starts.
 */
#pragma once
#include "agent/enforce/executor.h"
#include "common/topology.h"

typedef struct {
    const char *host;  /* where the host's /sys/fs/cgroup, /var/lib/kubelet and /var/run/nri are */
    const char *state; /* a folder that outlives the agent, but not a reboot */
    bool observe_only;
    RwTopology *topology;
    RwUsage *usage;
} RwPodSettings;

/* The whole node, as far as its root cpuset goes: the agent's own container may have been given
 * less, by the kubelet or by the agent before it. */
RwTopology *rw_pod_topology_discover(const char *host, GError **error);

/* Carries on with what its predecessor held. On a node that it may not or cannot pin, it gives that
 * back instead, and `enforcement` says why. */
RwExecutor *rw_pod_executor_new(const RwPodSettings *settings);

/* Gives every cgroup back what it had, as an empty assignment does. */
void rw_pod_executor_release(RwExecutor *executor);
