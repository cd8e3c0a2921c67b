#include "agent/sensors/rapl.h"

static void free_package(gpointer data)
{
    g_autofree RwRaplPackage *package = data;
    g_free(package->zone);
    g_free(package->memory_zone);
    hwloc_bitmap_free(package->cpus);
}

/* Its other parts, "core" and "uncore", are counted in the package already. */
static char *find_memory(const char *folder, const char *zone)
{
    g_autofree char *path = g_build_filename(folder, zone, NULL);
    g_autoptr(GDir) parts = g_dir_open(path, 0, NULL);
    for (const char *part; parts != NULL && (part = g_dir_read_name(parts)) != NULL;) {
        g_autofree char *name =
            g_str_has_prefix(part, zone) ? rw_sensor_text("%s/%s/name", path, part) : NULL;
        if (g_strcmp0(name, "dram") == 0)
            return g_build_filename(zone, part, NULL);
    }
    return NULL;
}

/* Some kernels give each die of an AMD processor a zone, all with the whole package's counter. */
static bool counts_by_die(RwTopology *topology)
{
    hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
    return package == NULL ||
           g_strcmp0(hwloc_obj_get_info_by_name(package, "CPUVendor"), "AuthenticAMD") != 0;
}

/* From "package-0" or "package-0-die-1". A "psys" zone overlaps the packages. */
static RwCpuSet *cpus_of(const char *name, const char *root, RwTopology *topology)
{
    if (name == NULL || !g_str_has_prefix(name, "package-"))
        return NULL;
    char *rest;
    int package = (int)strtol(name + strlen("package-"), &rest, 10), die = -1;
    if (g_str_has_prefix(rest, "-die-") && counts_by_die(topology))
        die = (int)strtol(rest + strlen("-die-"), NULL, 10);
    return rw_package_cpus(root, topology, package, die);
}

static int by_cpus(gconstpointer a, gconstpointer b)
{
    return hwloc_bitmap_compare_first((*(RwRaplPackage *const *)a)->cpus,
                                      (*(RwRaplPackage *const *)b)->cpus);
}

GPtrArray *rw_rapl_find(const char *root, RwTopology *topology)
{
    GPtrArray *packages = g_ptr_array_new_with_free_func(free_package);
    g_autoptr(RwCpuSet) counted = rw_cpuset_new();
    g_autofree char *folder = g_strconcat(root, RW_RAPL_FOLDER, NULL);
    g_autoptr(GDir) zones = g_dir_open(folder, 0, NULL);
    for (const char *zone; zones != NULL && (zone = g_dir_read_name(zones)) != NULL;) {
        g_autofree char *name = rw_sensor_text("%s/%s/name", folder, zone);
        g_autoptr(RwCpuSet) cpus = cpus_of(name, root, topology);
        if (cpus == NULL || hwloc_bitmap_intersects(cpus, counted))
            continue;
        hwloc_bitmap_or(counted, counted, cpus);
        RwRaplPackage package = {g_strdup(zone), find_memory(folder, zone), g_steal_pointer(&cpus)};
        g_ptr_array_add(packages, g_memdup2(&package, sizeof package));
    }
    g_ptr_array_sort(packages, by_cpus);
    return packages;
}
