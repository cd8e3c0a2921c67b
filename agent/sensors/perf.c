/* Memory bandwidth by socket, from the memory controllers' counters through perf_event_open(2). */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "agent/sensors/hardware.h"
#include "agent/sensors/sensor.h"

/* Each of these events is one cache line. */
static const double GB_PER_EVENT = 64 / 1e9;
/* Intel's drivers publish their encodings under these names. AMD's has none: this is Zen 4's
 * umc_cas_cmd.all. */
#define INTEL_EVENTS "^(cas_count_(read|write)(_sch[0-9])?|data_(read|write)s?)$"
#define AMD_EVENT "event=0x0a"

static const double RETRY_SECONDS = 60;

typedef struct {
    uint64_t events, enabled, running;
} Reading;

typedef struct {
    int fd;
    RwCpuSet *cpus; /* of its socket */
    Reading last;
} Counter;

typedef struct {
    GArray *counters; /* NULL unless they are open */
    GError *trouble;
    double pause_left;
} Perf;

static void close_counter(gpointer data)
{
    Counter *counter = data;
    close(counter->fd);
    hwloc_bitmap_free(counter->cpus);
}

static void clear(void *state)
{
    Perf *perf = state;
    g_clear_pointer(&perf->counters, g_array_unref);
    g_clear_error(&perf->trouble);
}

/* From terms such as "event=0x04,umask=0x03". Each term's format, such as "config:0-7,21", names
 * the bits that take its value, lowest first. */
static bool encode(const char *pmu, const char *event, __u64 *config, GError **error)
{
    g_auto(GStrv) terms = g_strsplit(event, ",", -1);
    for (char **term = terms; *term != NULL; term++) {
        int length = (int)strcspn(*term, "=");
        uint64_t value = (*term)[length] ? g_ascii_strtoull(*term + length + 1, NULL, 0) : 1;
        g_autofree char *format = rw_sensor_text("%s/format/%.*s", pmu, length, *term);
        g_autoptr(RwCpuSet) bits = format != NULL && g_str_has_prefix(format, "config:")
                                       ? rw_cpuset_parse(format + strlen("config:"), NULL)
                                       : NULL;
        if (bits == NULL || hwloc_bitmap_last(bits) >= 64)
            return rw_fail(error, RW_ERROR_REFUSED, "%s: cannot encode %s", pmu, *term);
        RW_EACH_BIT (bit, bits) {
            *config |= (value & 1) << bit;
            value >>= 1;
        }
    }
    return true;
}

static RwCpuSet *read_cpus(const char *path, const char *file)
{
    g_autofree char *text = rw_sensor_text("%s/%s", path, file);
    return (text != NULL ? rw_cpuset_parse(text, NULL) : NULL) ?: rw_cpuset_new();
}

/* The controller's `cpumask` has one CPU of each socket, through which to ask. */
static bool open_event(Perf *perf, const char *root, const char *pmu, const char *event,
                       GError **error)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    };
    uint64_t type;
    if (!rw_sensor_number(&type, "%s/type", pmu))
        return rw_fail(error, RW_ERROR_REFUSED, "%s has no type", pmu);
    attributes.type = (uint32_t)type;
    if (!encode(pmu, event, &attributes.config, error))
        return false;
    g_autoptr(RwCpuSet) readers = read_cpus(pmu, "cpumask");
    RW_EACH_BIT (cpu, readers) {
        int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0)
            return rw_fail_errno(error, "cannot open the counters of %s", strrchr(pmu, '/') + 1);
        g_autofree char *path = g_strdup_printf("%s/sys/devices/system/cpu/cpu%d", root, cpu);
        Counter counter = {fd, read_cpus(path, "topology/core_siblings_list")};
        g_array_append_val(perf->counters, counter);
    }
    return true;
}

static bool open_intel(Perf *perf, const char *root, const char *pmu, GError **error)
{
    g_autofree char *path = g_build_filename(pmu, "events", NULL);
    g_autoptr(GDir) events = g_dir_open(path, 0, NULL);
    for (const char *name; events != NULL && (name = g_dir_read_name(events)) != NULL;) {
        g_autofree char *event = g_regex_match_simple(INTEL_EVENTS, name, 0, 0)
                                     ? rw_sensor_text("%s/%s", path, name)
                                     : NULL;
        if (event != NULL && !open_event(perf, root, pmu, event, error))
            return false;
    }
    return true;
}

static bool open_all(Perf *perf, const char *root, GError **error)
{
    g_autofree char *path = g_strconcat(root, "/sys/bus/event_source/devices", NULL);
    g_autoptr(GDir) devices = g_dir_open(path, 0, NULL);
    perf->counters = g_array_new(FALSE, FALSE, sizeof(Counter));
    g_array_set_clear_func(perf->counters, close_counter);
    for (const char *name; devices != NULL && (name = g_dir_read_name(devices)) != NULL;) {
        g_autofree char *pmu = g_build_filename(path, name, NULL);
        if ((g_str_has_prefix(name, "uncore_imc") && !open_intel(perf, root, pmu, error)) ||
            (g_str_has_prefix(name, "amd_umc") && !open_event(perf, root, pmu, AMD_EVENT, error)))
            return false;
    }
    return perf->counters->len > 0 ||
           rw_fail(error, RW_ERROR_NOT_FOUND, "the kernel shows no memory controller's counters");
}

/* A counter that takes turns with other people's events has run for only part of the time. */
static bool read_rate(Counter *counter, double *gbs)
{
    Reading before = counter->last, *now = &counter->last;
    if (read(counter->fd, now, sizeof *now) != sizeof *now || now->running == before.running)
        return false;
    double seconds = (double)(now->running - before.running) / 1e9;
    *gbs = (double)(now->events - before.events) * GB_PER_EVENT / seconds;
    return true;
}

static bool read_counters(GArray *counters, RwBandwidth *bandwidth, GError **error)
{
    g_autofree double *rates = g_new(double, counters->len);
    bool whole = true;
    for (guint i = 0; i < counters->len; i++)
        whole &= read_rate(&g_array_index(counters, Counter, i), &rates[i]);
    for (guint i = 0; whole && i < counters->len; i++)
        rw_bandwidth_add_total(bandwidth, g_array_index(counters, Counter, i).cpus, rates[i]);
    return whole || rw_fail(error, RW_ERROR_REFUSED, "other programs hold the counters");
}

static bool read_perf(void *state, const RwSensorHost *host, RwInterval *interval, GError **error)
{
    Perf *perf = state;
    if (rw_bandwidth_has_totals(interval->bandwidth)) {
        clear(perf);
        return rw_fail(error, RW_ERROR_REFUSED, "not needed");
    }
    if (perf->counters != NULL)
        return read_counters(perf->counters, interval->bandwidth, error);

    perf->pause_left -= interval->seconds;
    if (perf->trouble == NULL || perf->pause_left <= 0) {
        g_clear_error(&perf->trouble);
        if (open_all(perf, host->root, &perf->trouble))
            return rw_fail(error, RW_ERROR_UNAVAILABLE, "it needs a second reading");
        g_clear_pointer(&perf->counters, g_array_unref);
        perf->pause_left = RETRY_SECONDS;
    }
    g_propagate_error(error, g_error_copy(perf->trouble));
    return false;
}

const RwSensor rw_sensor_perf = {
    .name = "perf",
    .measures = "memory bandwidth",
    .remedy = "on bare metal (Intel, or AMD from Zen 4), run the agent as root, or set "
              "kernel.perf_event_paranoid=0",
    .read = read_perf,
    .state_size = sizeof(Perf),
    .clear = clear,
};
