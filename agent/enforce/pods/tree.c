#include "agent/enforce/pods/tree.h"

#include <dirent.h>
#include <sys/stat.h>

#include "common/error.h"

bool rw_hierarchy_init(RwHierarchy *hierarchy, const char *host, GError **error)
{
    g_autofree char *mount = g_build_filename(host, "sys/fs/cgroup", NULL);
    bool v2 = rw_cgroup_is_v2(mount);
    *hierarchy = (RwHierarchy){
        v2,
        g_build_filename(mount, v2 ? NULL : "cpuset", NULL),
        g_build_filename(mount, v2 ? NULL : "cpu", NULL),
        g_build_filename(mount, v2 ? NULL : "cpuacct", NULL),
        g_build_filename(mount, v2 ? NULL : "memory", NULL),
    };
    return rw_cgroup_read_cpuset(hierarchy->cpuset, &hierarchy->all, error) ||
           rw_fail_within(error, "the node has no cpuset controller: ");
}

void rw_hierarchy_clear(RwHierarchy *hierarchy)
{
    g_free(hierarchy->cpuset);
    g_free(hierarchy->cpu);
    g_free(hierarchy->cpuacct);
    g_free(hierarchy->memory);
    rw_cpuset_text_clear(&hierarchy->all);
}

bool rw_cgroup_is_pod(const RwPodCgroup *cgroup)
{
    return cgroup->parent == NULL && cgroup->container == NULL;
}

bool rw_cgroup_is_container(const RwPodCgroup *cgroup)
{
    return cgroup->container != NULL &&
           (cgroup->parent == NULL || cgroup->parent->container == NULL);
}

static void free_cgroup(gpointer data)
{
    g_autofree RwPodCgroup *cgroup = data;
    g_free(cgroup->path);
    g_free(cgroup->pod);
    g_free(cgroup->container);
}

typedef struct {
    RwPodTree tree;
    const char *root;
    GRegex *pod, *container;
} Scan;

static char *find(const GRegex *pattern, const char *name)
{
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(pattern, name, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void scan_children(Scan *scan, const char *path, const RwPodCgroup *parent);

/* What lies within a container belongs to it, even a whole cluster with pods of its own. */
static void scan_cgroup(Scan *scan, const char *path, const char *name, const RwPodCgroup *parent)
{
    bool within = parent != NULL && parent->container != NULL;
    g_autofree char *container = within ? g_strdup(parent->container) : find(scan->container, name);
    char *pod = parent != NULL ? g_strdup(parent->pod) : find(scan->pod, name);
    if (pod != NULL) {
        RwPodCgroup *cgroup = g_new(RwPodCgroup, 1);
        *cgroup = (RwPodCgroup){g_strdup(path), g_strdelimit(pod, "_", '-'),
                                g_steal_pointer(&container), parent};
        g_ptr_array_add(scan->tree.cgroups, cgroup);
        if (parent == NULL && cgroup->container != NULL) /* kubelet and runtime differ in driver */
            g_ptr_array_add(scan->tree.branches, g_path_get_dirname(path));
        scan_children(scan, path, cgroup);
    } else if (container == NULL) {
        if (strstr(path, "kubepods") != NULL)
            g_ptr_array_add(scan->tree.branches, g_strdup(path));
        scan_children(scan, path, NULL);
    }
}

/* A cgroup has dozens of files, so it is read only if its links show that it has folders too. */
static void scan_children(Scan *scan, const char *path, const RwPodCgroup *parent)
{
    g_autofree char *folder = g_build_filename(scan->root, path, NULL);
    struct stat status;
    DIR *entries = stat(folder, &status) == 0 && status.st_nlink != 2 ? opendir(folder) : NULL;
    if (entries == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.') {
            g_autofree char *child = g_build_filename(path, entry->d_name, NULL);
            scan_cgroup(scan, child, entry->d_name, parent);
        }
    }
    closedir(entries);
}

RwPodTree rw_pod_tree_scan(const RwHierarchy *hierarchy)
{
    /* A static pod's UID is a bare digest. CRI-O's monitor has the ID of its container. */
    g_autoptr(GRegex) pod =
        g_regex_new("(?:^|-)pod([0-9a-f_-]{32,36})(?:$|\\.slice)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) container =
        g_regex_new("(?:^|(?<!conmon)-|:)([0-9a-f]{64})(?:\\.scope)?$", G_REGEX_RAW, 0, NULL);
    Scan scan = {
        {g_ptr_array_new_with_free_func(free_cgroup), g_ptr_array_new_with_free_func(g_free)},
        hierarchy->cpuset,
        pod,
        container};
    scan_children(&scan, "", NULL);
    return scan.tree;
}

void rw_pod_tree_clear(RwPodTree *tree)
{
    g_clear_pointer(&tree->cgroups, g_ptr_array_unref);
    g_clear_pointer(&tree->branches, g_ptr_array_unref);
}

/* The number that follows `label` in a file, or 0. */
static int64_t read_number(const char *root, const RwPodCgroup *cgroup, const char *file,
                           const char *label)
{
    g_autofree char *folder = g_build_filename(root, cgroup->path, NULL);
    g_autofree char *text = rw_cgroup_get(folder, file, NULL);
    const char *row = text != NULL ? strstr(text, label) : NULL;
    return row != NULL ? MAX(g_ascii_strtoll(row + strlen(label), NULL, 10), 0) : 0;
}

static const char *quota_file(const RwHierarchy *hierarchy)
{
    return hierarchy->v2 ? "cpu.max" : "cpu.cfs_quota_us";
}

int64_t rw_quota_get(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup)
{
    return read_number(hierarchy->cpu, cgroup, quota_file(hierarchy), "");
}

/* In v2, a quota alone leaves the period as it is. */
bool rw_quota_set(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup, int64_t quota,
                  GError **error)
{
    g_autofree char *folder = g_build_filename(hierarchy->cpu, cgroup->path, NULL);
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, quota);
    const char *none = hierarchy->v2 ? "max" : "-1";
    return rw_cgroup_set(folder, quota_file(hierarchy), quota > 0 ? number : none, error);
}

double rw_cgroup_cpu_seconds(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup)
{
    if (hierarchy->v2)
        return (double)read_number(hierarchy->cpuacct, cgroup, "cpu.stat", "usage_usec ") / 1e6;
    return (double)read_number(hierarchy->cpuacct, cgroup, "cpuacct.usage", "") / 1e9;
}

double rw_cgroup_resident_bytes(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup)
{
    return (double)read_number(hierarchy->memory, cgroup, "memory.stat",
                               hierarchy->v2 ? "anon " : "total_rss ");
}
