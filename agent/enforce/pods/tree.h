/* The cgroups of a node's pods. They are found by the pod UIDs and container IDs in their names,
 * never by a path built from those: each cgroup driver, runtime and distribution has its own. */
#pragma once
#include "agent/enforce/cgroup.h"

/* Where the kernel's files are. In v2 all of these are one folder. */
typedef struct {
    bool v2;
    char *cpuset, *cpu, *cpuacct, *memory;
    RwCpusetText all; /* what the root has */
} RwHierarchy;

/* `host` holds the host's /sys/fs/cgroup. Fails if that has no cpuset controller. */
bool rw_hierarchy_init(RwHierarchy *hierarchy, const char *host, GError **error);
void rw_hierarchy_clear(RwHierarchy *hierarchy);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwHierarchy, rw_hierarchy_clear)

typedef struct RwPodCgroup RwPodCgroup;

struct RwPodCgroup {
    char *path; /* within each hierarchy */
    char *pod;
    char *container;           /* the ID of the container that it is, or lies within; or NULL */
    const RwPodCgroup *parent; /* NULL unless that belongs to the pod too */
};

/* Whether it is a pod's own cgroup, or a container's own, rather than one within those. */
bool rw_cgroup_is_pod(const RwPodCgroup *cgroup);
bool rw_cgroup_is_container(const RwPodCgroup *cgroup);

typedef struct {
    GPtrArray *cgroups;  /* RwPodCgroup, parents first */
    GPtrArray *branches; /* the paths of the cgroups in which pods appear */
} RwPodTree;

RwPodTree rw_pod_tree_scan(const RwHierarchy *hierarchy);
void rw_pod_tree_clear(RwPodTree *tree);

/* The CFS quota in microseconds, or 0 for none. */
int64_t rw_quota_get(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup);
bool rw_quota_set(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup, int64_t quota,
                  GError **error);

/* What its processes have used, and what they hold now. */
double rw_cgroup_cpu_seconds(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup);
double rw_cgroup_resident_bytes(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup);
