/* The power of each package and its memory, from the kernel's RAPL counters. */
#include "agent/sensors/rapl.h"

typedef struct {
    GPtrArray *packages;       /* NULL until some are found */
    RwEnergyCounter *counters; /* for each package, its own and then its memory's */
} Powercap;

static void clear(void *state)
{
    Powercap *powercap = state;
    g_clear_pointer(&powercap->packages, g_ptr_array_unref);
    g_clear_pointer(&powercap->counters, g_free);
}

static bool find(Powercap *powercap, const RwSensorHost *host, GError **error)
{
    g_autoptr(GPtrArray) packages = rw_rapl_find(host->root, host->topology);
    if (packages->len == 0)
        return rw_fail(error, RW_ERROR_NOT_FOUND, "the kernel shows no RAPL zone for a package");
    powercap->counters = g_new0(RwEnergyCounter, 2 * (size_t)packages->len);
    powercap->packages = g_steal_pointer(&packages);
    return true;
}

static bool read_zone(const char *root, const char *zone, RwEnergyCounter *counter, double seconds,
                      double *watts, GError **error)
{
    uint64_t microjoules;
    if (counter->range == 0 &&
        rw_sensor_number(&microjoules, "%s" RW_RAPL_FOLDER "/%s/max_energy_range_uj", root, zone))
        counter->range = (double)microjoules / 1e6;
    if (rw_sensor_number(&microjoules, "%s" RW_RAPL_FOLDER "/%s/energy_uj", root, zone))
        return rw_energy_count(counter, (double)microjoules / 1e6, seconds, watts, error);
    counter->known = false;
    return rw_fail(error, RW_ERROR_FORBIDDEN, "cannot read %s/energy_uj%s", zone,
                   geteuid() != 0 ? ", which most kernels keep for root" : "");
}

static bool read_powercap(void *state, const RwSensorHost *host, RwInterval *interval,
                          GError **error)
{
    Powercap *powercap = state;
    if (powercap->packages == NULL && !find(powercap, host, error))
        return false;
    rw_auto Rw__Power *power = RW_NEW(power);
    RwEnergyCounter *counter = powercap->counters;
    bool whole = true;
    /* Every counter is read even after a failure, so that all start the next interval together. */
    RW_EACH (RwRaplPackage, package, powercap->packages) {
        double watts = 0, memory = -1;
        whole &= read_zone(host->root, package->zone, counter++, interval->seconds, &watts,
                           whole ? error : NULL);
        if (package->memory_zone != NULL)
            whole &= read_zone(host->root, package->memory_zone, counter, interval->seconds,
                               &memory, whole ? error : NULL);
        counter++;
        rw_energy_add(power, package->cpus, watts, memory);
    }
    return whole && rw_energy_report(&power, interval, error);
}

const RwSensor rw_sensor_powercap = {
    .name = "powercap",
    .measures = RW_MEASURES_POWER,
    .remedy = "on bare metal (Intel or AMD), modprobe intel_rapl_msr, and run the agent as root",
    .read = read_powercap,
    .state_size = sizeof(Powercap),
    .clear = clear,
};
