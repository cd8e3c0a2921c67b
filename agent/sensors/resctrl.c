/* Memory bandwidth by cache and by job, from the kernel's resctrl file system.
 *
 * A job's monitoring group owns the job's CPUs, not its processes. So one write covers ranks, their
 * children and containers alike, and a process that somebody else monitors stays theirs. */
#include <errno.h>
#include <sys/stat.h>

#include "agent/sensors/hardware.h"
#include "agent/sensors/sensor.h"
#include "common/file.h"
#include "common/home.h"

/* An L3 cache, or under sub-NUMA clustering one NUMA node's part of it. */
typedef struct {
    char *folder; /* under a group's mon_data */
    RwCpuSet *cpus;
} Domain;

typedef struct {
    char *mount;
    char *prefix;             /* of our groups' names */
    GPtrArray *domains;       /* NULL until resctrl is found */
    GHashTable *groups;       /* a set of the paths of our groups that own their CPUs */
    GHashTable *before, *now; /* a counter's path -> its bytes at the last sample, and at this */
    bool follows_jobs;
} Resctrl;

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static void free_domain(gpointer data)
{
    g_autofree Domain *domain = data;
    g_free(domain->folder);
    hwloc_bitmap_free(domain->cpus);
}

/* The paths of what a folder holds. */
static GPtrArray *list(const char *parent, const char *name)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_build_filename(parent, name, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *entry; folder != NULL && (entry = g_dir_read_name(folder)) != NULL;)
        g_ptr_array_add(paths, g_build_filename(path, entry, NULL));
    return paths;
}

static void add_core(Resctrl *resctrl, const char *root, hwloc_obj_t core)
{
    uint64_t cache;
    if (!rw_sensor_number(&cache, "%s/sys/devices/system/cpu/cpu%d/cache/index3/id", root,
                          hwloc_bitmap_first(core->cpuset)))
        return;
    g_autofree char *folder = g_strdup_printf("mon_L3_%02u/mon_sub_L3_%02d", (unsigned)cache,
                                              hwloc_bitmap_first(core->nodeset));
    g_autofree char *path = g_build_filename(resctrl->mount, "mon_data", folder, NULL);
    if (access(path, F_OK) < 0)
        *strchr(folder, '/') = '\0';
    RW_EACH (Domain, domain, resctrl->domains) {
        if (g_str_equal(domain->folder, folder)) {
            hwloc_bitmap_or(domain->cpus, domain->cpus, core->cpuset);
            return;
        }
    }
    Domain domain = {g_steal_pointer(&folder), hwloc_bitmap_dup(core->cpuset)};
    g_ptr_array_add(resctrl->domains, g_memdup2(&domain, sizeof domain));
}

static bool find(Resctrl *resctrl, const RwSensorHost *host, GError **error)
{
    g_autofree char *mount = g_strconcat(host->root, "/sys/fs/resctrl", NULL);
    g_autofree char *info = g_strconcat(mount, "/info", NULL);
    if (access(info, F_OK) < 0)
        return rw_fail(error, RW_ERROR_NOT_FOUND,
                       access(mount, F_OK) == 0 ? "resctrl is not mounted"
                                                : "the processor or the kernel has no resctrl");
    g_autofree char *features = rw_sensor_text("%s/L3_MON/mon_features", info);
    if (features == NULL || strstr(features, "mbm_total_bytes") == NULL)
        return rw_fail(error, RW_ERROR_REFUSED, "resctrl does not count memory traffic here");

    g_autofree char *home = rw_home_path();
    *resctrl = (Resctrl){g_steal_pointer(&mount),
                         g_strdup_printf("rankwise-%08x-", g_str_hash(home)),
                         g_ptr_array_new_with_free_func(free_domain),
                         new_table(),
                         new_table(),
                         new_table()};
    RW_EACH_CORE (core, host->topology)
        add_core(resctrl, host->root, core);
    return true;
}

/* Adds the bytes since the last sample. A counter may also be new, read "Unavailable" or
 * "Unassigned", or on AMD have started again. */
static bool count(Resctrl *resctrl, const char *group, const Domain *domain, double *bytes)
{
    g_autofree char *path = g_build_filename(group, "mon_data", domain->folder, NULL);
    uint64_t now;
    if (!rw_sensor_number(&now, "%s/mbm_total_bytes", path))
        return false;
    const uint64_t *before = g_hash_table_lookup(resctrl->before, path);
    g_hash_table_insert(resctrl->now, g_steal_pointer(&path), g_memdup2(&now, sizeof now));
    if (before == NULL || now < *before)
        return false;
    *bytes += (double)(now - *before);
    return true;
}

/* A control group's count includes its monitoring groups, but not the other control groups. */
static bool read_totals(Resctrl *resctrl, RwInterval *interval)
{
    g_autoptr(GPtrArray) groups = list(resctrl->mount, NULL);
    for (guint i = groups->len; i-- > 0;) {
        g_autofree char *data = g_build_filename(groups->pdata[i], "mon_data", NULL);
        if (access(data, F_OK) < 0)
            g_ptr_array_remove_index_fast(groups, i);
    }
    bool wanted = !rw_bandwidth_has_totals(interval->bandwidth), counted = false;
    RW_EACH (Domain, domain, resctrl->domains) {
        double bytes = 0;
        bool known = count(resctrl, resctrl->mount, domain, &bytes);
        RW_EACH (char, group, groups)
            count(resctrl, group, domain, &bytes);
        if (known && wanted)
            rw_bandwidth_add_total(interval->bandwidth, domain->cpus,
                                   bytes / 1e9 / interval->seconds);
        counted |= known;
    }
    return counted;
}

/* Taking a CPU would silently take it from the group that has it. */
static bool are_unmonitored(const Resctrl *resctrl, const char *except, const RwCpuSet *cpus)
{
    g_autoptr(GPtrArray) groups = list(resctrl->mount, "mon_groups");
    RW_EACH (char, group, groups) {
        g_autofree char *text = rw_sensor_text("%s/cpus_list", group);
        g_autoptr(RwCpuSet) taken = text != NULL ? rw_cpuset_parse(text, NULL) : NULL;
        if (taken != NULL && hwloc_bitmap_intersects(taken, cpus) && !g_str_equal(group, except))
            return false;
    }
    return true;
}

/* It fails without root, or when the processor is out of counters. */
static bool make_group(Resctrl *resctrl, const char *group, const RwCpuSet *cpus)
{
    g_autofree char *file = g_build_filename(group, "cpus_list", NULL);
    g_autofree char *text = rw_cpuset_format(cpus);
    return are_unmonitored(resctrl, group, cpus) && (mkdir(group, 0755) == 0 || errno == EEXIST) &&
           rw_file_poke(file, text, NULL) &&
           g_hash_table_insert(resctrl->groups, g_strdup(group), NULL);
}

static void read_job(Resctrl *resctrl, const char *group, const Rw__TaskStatus *task,
                     RwInterval *interval)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(task->cpus, NULL);
    g_autoptr(RwCpuSet) part = rw_cpuset_new();
    if (cpus == NULL ||
        !(g_hash_table_contains(resctrl->groups, group) || make_group(resctrl, group, cpus)))
        return;
    rw_auto Rw__Readings__JobBandwidth *job = RW_NEW(readings__job_bandwidth);
    bool whole = true;
    RW_EACH (Domain, domain, resctrl->domains) {
        double bytes = 0;
        hwloc_bitmap_and(part, cpus, domain->cpus);
        if (hwloc_bitmap_iszero(part))
            continue;
        if (count(resctrl, group, domain, &bytes))
            rw_bandwidth_add_own(interval->bandwidth, part, bytes / 1e9 / interval->seconds);
        else
            whole = false;
        job->gbs += (float)(bytes / 1e9 / interval->seconds);
    }
    rw_set_string(&job->job, task->job);
    if (whole)
        RW_APPEND(interval->sample->readings, jobs, g_steal_pointer(&job));
}

/* The root's count is a sum over the groups that exist, so it falls by that of one that goes. */
static void remove_group(Resctrl *resctrl, const char *group)
{
    RW_EACH (Domain, domain, resctrl->domains) {
        g_autofree char *root = g_build_filename(resctrl->mount, "mon_data", domain->folder, NULL);
        uint64_t *total = g_hash_table_lookup(resctrl->now, root), own;
        if (total != NULL &&
            rw_sensor_number(&own, "%s/mon_data/%s/mbm_total_bytes", group, domain->folder))
            *total -= MIN(own, *total);
    }
    rmdir(group);
    g_hash_table_remove(resctrl->groups, group);
}

/* Also those that an earlier agent left behind. */
static void remove_groups(Resctrl *resctrl, GHashTable *kept)
{
    g_autoptr(GPtrArray) groups = list(resctrl->mount, "mon_groups");
    RW_EACH (char, group, groups) {
        bool in_use = kept != NULL && g_hash_table_contains(kept, group);
        if (!in_use && g_str_has_prefix(strrchr(group, '/') + 1, resctrl->prefix))
            remove_group(resctrl, group);
    }
}

static void read_jobs(Resctrl *resctrl, RwInterval *interval)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* The name holds the CPUs, so that a job that has moved gets a new group. */
    RW_EACH_FIELD (Rw__TaskStatus, task, interval->tasks, tasks)
        if (task->phase == RW__TASK_STATUS__PHASE__RUNNING && *task->cpus != '\0' &&
            rw_is_plain_name(task->name))
            g_hash_table_insert(wanted,
                                g_strdup_printf("%s/mon_groups/%s%s-%x", resctrl->mount,
                                                resctrl->prefix, task->name,
                                                g_str_hash(task->cpus)),
                                task);
    remove_groups(resctrl, wanted);
    GHashTableIter each;
    gpointer group, task;
    for (g_hash_table_iter_init(&each, wanted); g_hash_table_iter_next(&each, &group, &task);)
        read_job(resctrl, group, task, interval);
}

static bool read_resctrl(void *state, const RwSensorHost *host, RwInterval *interval,
                         GError **error)
{
    Resctrl *resctrl = state;
    if (resctrl->domains == NULL && !find(resctrl, host, error))
        return false;
    g_hash_table_unref(resctrl->before);
    resctrl->before = resctrl->now;
    resctrl->now = new_table();
    bool counted = read_totals(resctrl, interval);
    resctrl->follows_jobs = interval->tasks != NULL;
    if (resctrl->follows_jobs)
        read_jobs(resctrl, interval);
    if (counted)
        return true;
    return g_hash_table_size(resctrl->now) > 0
               ? rw_fail(error, RW_ERROR_UNAVAILABLE, "it needs a second reading")
               : rw_fail(error, RW_ERROR_FAILED, "its counters are unavailable");
}

static void clear(void *state)
{
    Resctrl *resctrl = state;
    if (resctrl->domains == NULL)
        return;
    if (resctrl->follows_jobs)
        remove_groups(resctrl, NULL);
    g_ptr_array_unref(resctrl->domains);
    g_hash_table_unref(resctrl->groups);
    g_hash_table_unref(resctrl->before);
    g_hash_table_unref(resctrl->now);
    g_free(resctrl->prefix);
    g_free(resctrl->mount);
}

const RwSensor rw_sensor_resctrl = {
    .name = "resctrl",
    .measures = "memory bandwidth",
    .remedy = "on a bare-metal Xeon or EPYC: mount -t resctrl resctrl /sys/fs/resctrl",
    .read = read_resctrl,
    .state_size = sizeof(Resctrl),
    .clear = clear,
};
