/* The clock frequency of the busy cores, from cpufreq. */
#include "agent/sensors/hardware.h"
#include "agent/sensors/sensor.h"

enum {
    /* Each reading is a file, and may interrupt the core. */
    MOST_CORES = 8,
};
static const float BUSY_LOAD = 0.5F;

static GPtrArray *cores_with_load(RwTopology *topology, const Rw__Sample *sample, float least)
{
    GPtrArray *cores = g_ptr_array_new();
    RW_EACH_CORE (core, topology) {
        const Rw__Sample__Core *load = sample->cores[core->logical_index];
        if (load->own + load->others >= least)
            g_ptr_array_add(cores, core);
    }
    return cores;
}

static bool read_frequency(void *state G_GNUC_UNUSED, const RwSensorHost *host,
                           RwInterval *interval, GError **error)
{
    g_autoptr(GPtrArray) busy = cores_with_load(host->topology, interval->sample, BUSY_LOAD);
    g_autoptr(GPtrArray) cores = busy->len > 0
                                     ? g_ptr_array_ref(busy)
                                     : cores_with_load(host->topology, interval->sample, 0);
    guint count = MIN(cores->len, MOST_CORES);
    double mhz = 0;
    for (guint i = 0; i < count; i++) {
        const struct hwloc_obj *core = cores->pdata[i * cores->len / count];
        uint64_t khz;
        if (!rw_sensor_number(&khz, "%s/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq",
                              host->root, hwloc_bitmap_first(core->cpuset)))
            return rw_fail(error, RW_ERROR_NOT_FOUND, "the kernel has no cpufreq driver");
        mhz += (double)khz / 1000 / count;
    }
    Rw__Readings *readings = interval->sample->readings;
    readings->has_frequency_case = RW__READINGS__HAS_FREQUENCY_FREQUENCY_MHZ;
    readings->frequency_mhz = (float)mhz;
    return true;
}

const RwSensor rw_sensor_frequency = {
    .name = "cpufreq",
    .measures = "frequency",
    .remedy = "on bare metal, let the operating system control the frequency (a firmware setting)",
    .read = read_frequency,
};
