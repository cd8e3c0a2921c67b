/* How much tasks wait for a CPU or for memory, from the kernel's pressure stall information. */
#include "agent/sensors/sensor.h"

static bool read_stalls(const char *root, const char *resource, float *fraction)
{
    static const char field[] = "some avg10=";
    g_autofree char *text = rw_sensor_text("%s/proc/pressure/%s", root, resource);
    if (text == NULL || !g_str_has_prefix(text, field))
        return false;
    *fraction = (float)(g_ascii_strtod(text + strlen(field), NULL) / 100);
    return true;
}

static bool read_pressure(void *state G_GNUC_UNUSED, const RwSensorHost *host, RwInterval *interval,
                          GError **error)
{
    Rw__Readings *readings = interval->sample->readings;
    if (!read_stalls(host->root, "cpu", &readings->cpu_pressure) ||
        !read_stalls(host->root, "memory", &readings->memory_pressure))
        return rw_fail(error, RW_ERROR_NOT_FOUND, "the kernel keeps no /proc/pressure");
    readings->has_cpu_pressure_case = RW__READINGS__HAS_CPU_PRESSURE_CPU_PRESSURE;
    readings->has_memory_pressure_case = RW__READINGS__HAS_MEMORY_PRESSURE_MEMORY_PRESSURE;
    return true;
}

const RwSensor rw_sensor_pressure = {
    .name = "psi",
    .measures = "pressure",
    .remedy = "boot with psi=1",
    .read = read_pressure,
};
