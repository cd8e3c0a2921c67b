#include "agent/sensors/energy.h"

#include "agent/sensors/hardware.h"

/* No package draws this, so the counter has been reset, as by a suspend. */
static const double IMPOSSIBLE_WATTS = 3000;

bool rw_energy_count(RwEnergyCounter *counter, double joules, double seconds, double *watts,
                     GError **error)
{
    double used = joules - counter->joules + (joules < counter->joules ? counter->range : 0);
    bool known = counter->known;
    *counter = (RwEnergyCounter){counter->range, joules, true};
    *watts = used / seconds;
    return (known && *watts >= 0 && *watts < IMPOSSIBLE_WATTS) ||
           rw_fail(error, RW_ERROR_UNAVAILABLE, "it needs a second reading");
}

RwCpuSet *rw_package_cpus(const char *root, RwTopology *topology, int package, int die)
{
    RW_EACH_CORE (core, topology) {
        g_autofree char *folder = g_strdup_printf("%s/sys/devices/system/cpu/cpu%d/topology", root,
                                                  hwloc_bitmap_first(core->cpuset));
        uint64_t id;
        if (!rw_sensor_number(&id, "%s/physical_package_id", folder) || id != (uint64_t)package ||
            (die >= 0 && (!rw_sensor_number(&id, "%s/die_id", folder) || id != (uint64_t)die)))
            continue;
        g_autofree char *list =
            rw_sensor_text("%s/%s", folder, die >= 0 ? "die_cpus_list" : "core_siblings_list");
        return list != NULL ? rw_cpuset_parse(list, NULL) : NULL;
    }
    return NULL;
}

bool rw_energy_check_wanted(const RwInterval *interval, GError **error)
{
    return interval->sample->power == NULL || rw_fail(error, RW_ERROR_REFUSED, "not needed");
}

void rw_energy_add(Rw__Power *power, const RwCpuSet *cpus, double watts, double memory_watts)
{
    Rw__Power__Package *package = RW_NEW(power__package);
    rw_take_string(&package->cpus, rw_cpuset_format(cpus));
    package->watts = (float)watts;
    /* Some processors have the counter, and nothing behind it. */
    if (memory_watts > 0) {
        package->has_memory_watts_case = RW__POWER__PACKAGE__HAS_MEMORY_WATTS_MEMORY_WATTS;
        package->memory_watts = (float)memory_watts;
    }
    power->watts += package->watts + package->memory_watts;
    RW_APPEND(power, packages, package);
}

bool rw_energy_report(Rw__Power **power, RwInterval *interval, GError **error)
{
    RW_EACH_FIELD (Rw__Power__Package, package, *power, packages)
        if (package->watts == 0)
            return rw_fail(error, RW_ERROR_REFUSED, "its counters stand still");
    interval->sample->power = g_steal_pointer(power);
    return true;
}
