#include "agent/power/controls.h"

#include <math.h>

#include "agent/power/journal.h"
#include "agent/sensors/rapl.h"

#define CPUFREQ_FOLDER "/sys/devices/system/cpu/cpufreq"

enum {
    MOST_CONSTRAINTS = 4,
    /* A cap bounds the average over its window, which is half a minute on some machines. */
    LONGEST_WINDOW_US = 1000000,
};
static const double RETRY_SECONDS = 600;

typedef struct {
    RwCpuSet *cpus;
    char *limit, *window, *enabled; /* paths */
    bool was_enabled;
    double watts;
} Package;

typedef struct {
    RwCpuSet *cpus;
    char *folder, *limit;
    uint64_t lowest, highest;
} Policy;

typedef struct {
    GError *error;
    double until;
} Trouble;

struct RwControls {
    RwPowerJournal *journal;
    GPtrArray *packages, *policies;
    RwCpuSet *clocked; /* the CPUs of all policies */
    Trouble caps, clocks;
    GArray *wanted; /* of RwSetting, which borrow their paths */
};

static void free_package(gpointer data)
{
    g_autofree Package *package = data;
    hwloc_bitmap_free(package->cpus);
    g_free(package->limit);
    g_free(package->window);
    g_free(package->enabled);
}

static void free_policy(gpointer data)
{
    g_autofree Policy *policy = data;
    hwloc_bitmap_free(policy->cpus);
    g_free(policy->folder);
    g_free(policy->limit);
}

static bool check_writable(const char *path, GError **error)
{
    return access(path, W_OK) == 0 || rw_fail_errno(error, "cannot write %s", path);
}

/* The numbers of a zone's constraints differ between processors. */
static char *find_long_term(const char *zone)
{
    for (int i = 0; i < MOST_CONSTRAINTS; i++) {
        g_autofree char *name =
            rw_sensor_text("%s%s/constraint_%d_name", rw_sensor_root(), zone, i);
        if (g_strcmp0(name, "long_term") == 0)
            return g_strdup_printf("%s/constraint_%d", zone, i);
    }
    return NULL;
}

/* Its limit can be read even where `root` does not lead to it. */
static bool add_package(RwControls *controls, const char *root, const RwRaplPackage *found,
                        GError **error)
{
    g_autofree char *zone = g_strconcat(RW_RAPL_FOLDER "/", found->zone, NULL);
    const char *seen = rw_sensor_root();
    g_autofree char *constraint = find_long_term(zone);
    uint64_t enabled = 0, limit = 0, design = 0;
    rw_sensor_number(&enabled, "%s%s/enabled", seen, zone);
    if (constraint != NULL) {
        rw_sensor_number(&limit, "%s%s_power_limit_uw", seen, constraint);
        rw_sensor_number(&design, "%s%s_max_power_uw", seen, constraint);
    }
    /* Firmware lifts a limit by switching it off, or by setting it to thousands of watts. */
    uint64_t microwatts = enabled && (design == 0 || limit < 2 * design) ? limit : design;
    if (microwatts == 0)
        return rw_fail(error, RW_ERROR_NOT_FOUND, "the processor has no RAPL power limit");
    Package package = {hwloc_bitmap_dup(found->cpus),
                       g_strconcat(root, constraint, "_power_limit_uw", NULL),
                       g_strconcat(root, constraint, "_time_window_us", NULL),
                       g_strconcat(root, zone, "/enabled", NULL),
                       enabled,
                       (double)microwatts / 1e6};
    g_ptr_array_add(controls->packages, g_memdup2(&package, sizeof package));
    return check_writable(package.limit, error);
}

static void find_packages(RwControls *controls, const char *root, RwTopology *topology)
{
    g_autoptr(GPtrArray) found = rw_rapl_find(rw_sensor_root(), topology);
    GError **error = &controls->caps.error;
    if (found->len == 0)
        g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "the kernel shows no RAPL zone");
    RW_EACH (RwRaplPackage, package, found) {
        add_package(controls, root, package, *error == NULL ? error : NULL);
        if (*error == NULL &&
            !hwloc_bitmap_isincluded(package->cpus, hwloc_topology_get_topology_cpuset(topology)))
            g_set_error(error, RW_ERROR, RW_ERROR_REFUSED,
                        "the agent has only part of a package, and a cap would slow the rest");
    }
}

static void add_policy(RwControls *controls, const char *folder)
{
    Policy policy = {0};
    g_autofree char *limit = g_build_filename(folder, "scaling_max_freq", NULL);
    g_autofree char *list = rw_sensor_text("%s/affected_cpus", folder);
    policy.cpus = list != NULL ? rw_cpuset_parse(g_strdelimit(list, " ", ','), NULL) : NULL;
    if (policy.cpus == NULL || !check_writable(limit, NULL) ||
        !rw_sensor_number(&policy.lowest, "%s/scaling_min_freq", folder) ||
        !rw_sensor_number(&policy.highest, "%s", limit) || policy.lowest >= policy.highest) {
        hwloc_bitmap_free(policy.cpus);
        return;
    }
    policy.folder = g_strdup(folder);
    policy.limit = g_steal_pointer(&limit);
    hwloc_bitmap_or(controls->clocked, controls->clocked, policy.cpus);
    g_ptr_array_add(controls->policies, g_memdup2(&policy, sizeof policy));
}

static void find_policies(RwControls *controls, const char *root)
{
    g_autofree char *path = g_strconcat(root, CPUFREQ_FOLDER, NULL);
    g_autoptr(GDir) policies = g_dir_open(path, 0, NULL);
    for (const char *name; policies != NULL && (name = g_dir_read_name(policies)) != NULL;) {
        g_autofree char *folder = g_build_filename(path, name, NULL);
        add_policy(controls, folder);
    }
}

RwControls *rw_controls_new(const char *root, RwTopology *topology, const char *journal)
{
    RwControls *controls = g_new(RwControls, 1);
    *controls = (RwControls){rw_power_journal_open(journal),
                             g_ptr_array_new_with_free_func(free_package),
                             g_ptr_array_new_with_free_func(free_policy),
                             rw_cpuset_new(),
                             .caps.until = INFINITY,
                             .wanted = g_array_new(FALSE, FALSE, sizeof(RwSetting))};
    find_packages(controls, root, topology);
    find_policies(controls, root);
    return controls;
}

void rw_controls_free(RwControls *controls)
{
    rw_power_journal_close(controls->journal);
    g_ptr_array_unref(controls->packages);
    g_ptr_array_unref(controls->policies);
    hwloc_bitmap_free(controls->clocked);
    g_clear_error(&controls->caps.error);
    g_clear_error(&controls->clocks.error);
    g_array_unref(controls->wanted);
    g_free(controls);
}

static const Package *package_of(const RwControls *controls, const RwCpuSet *cpus)
{
    RW_EACH (Package, package, controls->packages)
        if (hwloc_bitmap_isequal(package->cpus, cpus))
            return package;
    return NULL;
}

double rw_controls_package_watts(const RwControls *controls, const RwCpuSet *cpus)
{
    const Package *package = package_of(controls, cpus);
    return package != NULL ? package->watts : 0;
}

static bool check(const Trouble *trouble, GError **error)
{
    return trouble->error == NULL || rw_sensor_clock() > trouble->until ||
           rw_fail(error, trouble->error->code, "%s", trouble->error->message);
}

bool rw_controls_can_cap(const RwControls *controls, GError **error)
{
    return check(&controls->caps, error);
}

bool rw_controls_can_clock(const RwControls *controls, const RwCpuSet *cpus, GError **error)
{
    if (hwloc_bitmap_iszero(cpus) || !hwloc_bitmap_isincluded(cpus, controls->clocked))
        return rw_fail(error, RW_ERROR_NOT_FOUND, "no cpufreq limit can be written");
    RW_EACH (Policy, policy, controls->policies)
        if (hwloc_bitmap_intersects(policy->cpus, cpus) &&
            !hwloc_bitmap_isincluded(policy->cpus, cpus))
            return rw_fail(error, RW_ERROR_REFUSED, "its cores share a clock with others");
    return check(&controls->clocks, error);
}

RwClock rw_controls_read_clock(const RwControls *controls, const RwCpuSet *cpus)
{
    RW_EACH (Policy, policy, controls->policies) {
        uint64_t khz;
        if (!hwloc_bitmap_isset(policy->cpus, hwloc_bitmap_first(cpus)))
            continue;
        bool read = rw_sensor_number(&khz, "%s/scaling_cur_freq", policy->folder);
        return (RwClock){(double)policy->lowest, (double)(read ? khz : policy->highest)};
    }
    return (RwClock){0};
}

static void want(RwControls *controls, char *path, double value, bool at_most)
{
    RwSetting setting = {path, (uint64_t)value, at_most};
    g_array_append_val(controls->wanted, setting);
}

void rw_controls_want_cap(RwControls *controls, const RwCpuSet *cpus, double watts)
{
    const Package *package = package_of(controls, cpus);
    if (package == NULL)
        return;
    want(controls, package->limit, floor(watts) * 1e6, package->was_enabled);
    want(controls, package->window, LONGEST_WINDOW_US, true);
    want(controls, package->enabled, 1, false);
}

/* scaling_max_freq reads as the lowest of everybody's limits. Another's, such as a thermal one,
 * would stay for good if we took it for the value to restore. */
static bool is_limited_by_others(const RwControls *controls, const Policy *policy)
{
    uint64_t khz;
    return !rw_power_journal_holds(controls->journal, policy->limit) &&
           (!rw_sensor_number(&khz, "%s", policy->limit) || khz < policy->highest);
}

void rw_controls_want_clock(RwControls *controls, const RwCpuSet *cpus, double khz)
{
    RW_EACH (Policy, policy, controls->policies)
        if (hwloc_bitmap_intersects(policy->cpus, cpus) && !is_limited_by_others(controls, policy))
            want(controls, policy->limit, MAX(khz, (double)policy->lowest), true);
}

bool rw_controls_commit(RwControls *controls, GError **error)
{
    g_autoptr(GError) cause = NULL;
    rw_power_journal_apply(controls->journal, (RwSetting *)controls->wanted->data,
                           controls->wanted->len, &cause);
    g_array_set_size(controls->wanted, 0);
    if (cause == NULL)
        return true;
    /* Firmware may lock a limit, which shows only when it is written. */
    Trouble *troubles[] = {strstr(cause->message, CPUFREQ_FOLDER) ? NULL : &controls->caps,
                           strstr(cause->message, RW_RAPL_FOLDER) ? NULL : &controls->clocks};
    for (size_t i = 0; i < G_N_ELEMENTS(troubles); i++) {
        if (troubles[i] == NULL || !check(troubles[i], NULL))
            continue;
        g_clear_error(&troubles[i]->error);
        *troubles[i] = (Trouble){g_error_copy(cause), rw_sensor_clock() + RETRY_SECONDS};
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
