#include "agent/power/packages.h"

#include <math.h>

#include "agent/sensors/hardware.h"

/* As fractions of a package's own limit. */
static const double GUESSED_IDLE = 0.3, LOWEST_CAP = 0.4, LEAST_ABOVE_IDLE = 0.1;
/* As fractions of its cores. */
static const double IDLE_LOAD = 0.03, TELLING_LOAD = 0.25;
/* Others' load that is more than a node's services and the rounding of clock ticks: on one core,
 * or on average. */
static const double STRANGER_ON_CORE = 0.2, STRANGERS_ON_PACKAGE = 0.04;
static const double THROTTLED = 0.95;
static const double IDLE_MEMORY_SAMPLES = 10;

static void free_package(gpointer data)
{
    g_autofree RwPackage *package = data;
    hwloc_bitmap_free(package->cpus);
}

RwPackages rw_packages_make(RwTopology *topology)
{
    return (RwPackages){topology, g_ptr_array_new_with_free_func(free_package)};
}

void rw_packages_clear(RwPackages *packages)
{
    g_ptr_array_unref(packages->all);
}

RwPackage *rw_packages_get(RwPackages *packages, const char *list)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(list, NULL);
    RW_EACH (RwPackage, package, packages->all)
        if (hwloc_bitmap_isequal(package->cpus, cpus))
            return package;
    RwPackage *package = g_new(RwPackage, 1);
    *package = (RwPackage){g_steal_pointer(&cpus), .idle = INFINITY, .idle_memory = INFINITY};
    g_ptr_array_add(packages->all, package);
    return package;
}

static double load_of(const RwPackage *package)
{
    return MIN((package->own + package->others) / MAX(package->cores, 1), 1);
}

static void count_load(const RwPackages *packages, RwPackage *package)
{
    package->cores = package->own = package->others = 0;
    package->has_strangers = false;
    RW_EACH_CORE (core, packages->topology) {
        if (!hwloc_bitmap_intersects(core->cpuset, package->cpus))
            continue;
        const Rw__Sample__Core *load = packages->sample->cores[core->logical_index];
        package->cores++;
        package->own += load->own;
        package->others += load->others;
        package->has_strangers |= load->others > STRANGER_ON_CORE;
    }
    package->has_strangers |=
        package->others > STRANGER_ON_CORE + STRANGERS_ON_PACKAGE * package->cores;
}

static void learn_idle(RwPackage *package)
{
    if (load_of(package) < IDLE_LOAD) {
        if (!package->idle_is_measured)
            package->idle = package->watts;
        package->idle += (package->watts - package->idle) / IDLE_MEMORY_SAMPLES;
        package->idle_is_measured = true;
    } else if (!package->idle_is_measured) {
        package->idle = GUESSED_IDLE * (package->limit ?: MAX(package->peak, package->watts));
    }
    package->idle = MIN(package->idle, package->watts);
    package->idle_memory = MIN(package->idle_memory, package->memory_watts);
}

static void learn_peak(RwPackage *package)
{
    double load = load_of(package), watts = package->watts;
    if (package->limit == 0 && package->idle_is_measured && load > TELLING_LOAD)
        watts = package->idle + (watts - package->idle) / load;
    package->peak = MAX(package->peak, MAX(watts, package->limit));
    package->peak_memory = MAX(package->peak_memory, package->memory_watts);
}

void rw_packages_observe(RwPackages *packages, const Rw__Sample *sample)
{
    packages->sample = sample;
    RW_EACH_FIELD (Rw__Power__Package, measured, sample->power, packages) {
        RwPackage *package = rw_packages_get(packages, measured->cpus);
        package->watts = measured->watts;
        package->memory_watts = measured->memory_watts;
        if (!package->is_saving)
            package->free_watts = ((package->free_watts ?: package->watts) + package->watts) / 2;
        count_load(packages, package);
        learn_idle(package);
        learn_peak(package);
    }
}

static void add_footprint(const RwPackages *packages, const RwPackage *package,
                          const RwCpuSet *cpus, RwFootprint *footprint)
{
    double cores = 0, busy = 0;
    g_autoptr(RwCpuSet) both = rw_cpuset_new();
    hwloc_bitmap_and(both, cpus, package->cpus);
    RW_EACH_CORE (core, packages->topology) {
        if (!hwloc_bitmap_intersects(core->cpuset, both))
            continue;
        const Rw__Sample__Core *load = packages->sample->cores[core->logical_index];
        cores++;
        busy += load->own;
        footprint->has_strangers |= load->others > STRANGER_ON_CORE;
    }
    double idle = package->idle + package->idle_memory;
    double rest = package->watts + package->memory_watts - idle;
    double all_busy = package->own + package->others, held = cores / MAX(package->cores, 1);
    footprint->cores += cores;
    footprint->watts += idle * held + rest * (all_busy > 0 ? busy / all_busy : held);
}

RwFootprint rw_packages_footprint(const RwPackages *packages, const RwCpuSet *cpus)
{
    RwFootprint footprint = {0};
    RW_EACH (RwPackage, package, packages->all)
        if (hwloc_bitmap_intersects(package->cpus, cpus))
            add_footprint(packages, package, cpus, &footprint);
    return footprint;
}

double rw_package_least_watts(const RwPackage *package)
{
    return CLAMP(package->idle + LEAST_ABOVE_IDLE * package->limit, LOWEST_CAP * package->limit,
                 package->limit);
}

double rw_package_appetite(const RwPackage *package)
{
    return package->cap + (package->peak - package->cap) * (1 + load_of(package)) / 2;
}

bool rw_package_is_throttled(const RwPackage *package)
{
    return package->budget > 0 && package->cap > 0 && !package->is_saving &&
           package->watts > THROTTLED * package->cap;
}

/* An idle package gets a little, for the job that may start there. */
static double claim_of(const RwPackage *package)
{
    return package->budget < package->limit ? (load_of(package) + IDLE_LOAD) * package->limit : 0;
}

void rw_packages_divide(RwPackages *packages, double node_watts)
{
    double spare = node_watts;
    RW_EACH (RwPackage, package, packages->all) {
        package->budget = node_watts > 0 ? rw_package_least_watts(package) : 0;
        spare -= package->budget + package->memory_watts;
    }
    /* What one package cannot take goes to the others in the next round. */
    for (guint round = 0; round < packages->all->len && spare > 0; round++) {
        double claims = 0, offered = spare;
        RW_EACH (RwPackage, package, packages->all)
            claims += claim_of(package);
        RW_EACH (RwPackage, package, packages->all) {
            double part = claims > 0 ? offered * claim_of(package) / claims : 0;
            part = MIN(part, package->limit - package->budget);
            package->budget += part;
            spare -= part;
        }
    }
}

void rw_packages_describe(RwPackages *packages, Rw__Power *power)
{
    RW_EACH_FIELD (Rw__Power__Package, measured, power, packages) {
        const RwPackage *package = rw_packages_get(packages, measured->cpus);
        power->idle_watts += (float)(package->idle + package->idle_memory);
        power->peak_watts += (float)(package->peak + package->peak_memory);
        power->throttled |= rw_package_is_throttled(package);
        if (power->can_cap)
            power->least_cap_watts +=
                (float)(rw_package_least_watts(package) + package->peak_memory);
        if (package->cap > 0) {
            measured->has_cap_watts_case = RW__POWER__PACKAGE__HAS_CAP_WATTS_CAP_WATTS;
            measured->cap_watts = (float)package->cap;
        }
    }
}
