#include "agent/sensors/sampler.h"

#include <numa.h>

#include "agent/sensors/hardware.h"
#include "agent/sensors/sensor.h"
#include "common/file.h"

typedef struct {
    double busy, total; /* in seconds */
} CpuTime;

struct RwSampler {
    RwTopology *topology;
    RwUsage usage;
    CpuTime *before;
};

static CpuTime parse_times(char *at)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        STEAL,
        COLUMNS
    };
    double tick = 1.0 / (double)sysconf(_SC_CLK_TCK);
    CpuTime time = {0};
    for (int column = USER; column < COLUMNS; column++) {
        double seconds = (double)g_ascii_strtoull(at, &at, 10) * tick;
        time.total += seconds;
        time.busy += column == IDLE || column == IOWAIT || column == STEAL ? 0 : seconds;
    }
    return time;
}

static CpuTime *read_times(int n_cpus)
{
    CpuTime *times = g_new0(CpuTime, n_cpus);
    g_autofree char *text = rw_sensor_text("%s/proc/stat", rw_sensor_root());
    for (char *at = text; at != NULL && (at = strstr(at, "\ncpu")) != NULL;) {
        guint64 cpu = g_ascii_strtoull(at + strlen("\ncpu"), &at, 10);
        if (cpu < (guint64)n_cpus)
            times[cpu] = parse_times(at);
    }
    return times;
}

RwSampler *rw_sampler_new(RwTopology *topology)
{
    int n_cpus = hwloc_bitmap_last(hwloc_topology_get_topology_cpuset(topology)) + 1;
    RwSampler *sampler = g_new(RwSampler, 1);
    *sampler = (RwSampler){topology, {g_new0(RwCpuUsage, n_cpus), n_cpus}, read_times(n_cpus)};
    return sampler;
}

void rw_sampler_free(RwSampler *sampler)
{
    g_free(sampler->usage.cpus);
    g_free(sampler->before);
    g_free(sampler);
}

RwUsage *rw_sampler_usage(RwSampler *sampler)
{
    return &sampler->usage;
}

/* One busy thread is enough to take a core, so sibling threads add up, to 1 at most. */
static Rw__Sample__Core *sample_core(const RwSampler *sampler, const CpuTime *now, hwloc_obj_t core)
{
    double own = 0, others = 0;
    RW_EACH_BIT (cpu, core->cpuset) {
        double total = now[cpu].total - sampler->before[cpu].total;
        double busy = MAX(now[cpu].busy - sampler->before[cpu].busy, 0);
        double ours = MIN(sampler->usage.cpus[cpu].cpu_seconds, busy);
        if (total > 0) {
            own += ours / total;
            others += (busy - ours) / total;
        }
    }
    Rw__Sample__Core *sample = RW_NEW(sample__core);
    rw_take_string(&sample->cpus, rw_cpuset_format(core->cpuset));
    sample->own = (float)MIN(own, 1);
    sample->others = (float)MIN(others, 1);
    return sample;
}

static uint64_t read_cache(unsigned numa_node)
{
    static const char *const rows[] = {" Active(file):", " Inactive(file):", " SReclaimable:"};
    g_autofree char *path = g_strdup_printf("/sys/devices/system/node/node%u/meminfo", numa_node);
    g_autofree char *text = rw_file_read(path, NULL, NULL);
    uint64_t kilobytes = 0;
    for (size_t i = 0; text != NULL && i < G_N_ELEMENTS(rows); i++) {
        const char *row = strstr(text, rows[i]);
        kilobytes += row != NULL ? g_ascii_strtoull(row + strlen(rows[i]), NULL, 10) : 0;
    }
    return kilobytes * 1024;
}

/* Our share counts each process's pages where it runs: asking the kernel where they really are
 * would stall the process. `unclaimed` holds the CPUs that no earlier node has counted. */
static void add_memory(const RwSampler *sampler, hwloc_obj_t numa, RwCpuSet *unclaimed,
                       Rw__Sample *sample)
{
    long long free, total = numa_node_size64((int)numa->os_index, &free);
    if (total < 0)
        return;
    double own = 0;
    RW_EACH_BIT (cpu, numa->cpuset)
        own += hwloc_bitmap_isset(unclaimed, cpu) ? sampler->usage.cpus[cpu].resident_bytes : 0;
    hwloc_bitmap_andnot(unclaimed, unclaimed, numa->cpuset);

    Rw__Sample__Memory *memory = RW_NEW(sample__memory);
    memory->numa_node = numa->os_index;
    memory->total = (uint64_t)total;
    memory->free = (uint64_t)MIN(free, total);
    memory->cache = MIN(read_cache(numa->os_index), memory->total - memory->free);
    uint64_t used = memory->total - memory->free - memory->cache;
    memory->own = MIN((uint64_t)own, used);
    memory->others = used - memory->own;
    RW_APPEND(sample, memory, memory);
}

Rw__Sample *rw_sampler_take(RwSampler *sampler)
{
    RwTopology *topology = sampler->topology;
    CpuTime *now = read_times(sampler->usage.n_cpus);
    Rw__Sample *sample = RW_NEW(sample);
    sample->time = rw_now();

    RW_EACH_CORE (core, topology)
        RW_APPEND(sample, cores, sample_core(sampler, now, core));
    g_autoptr(RwCpuSet) unclaimed = hwloc_bitmap_dup(hwloc_topology_get_topology_cpuset(topology));
    RW_EACH_NUMA_NODE (numa, topology)
        add_memory(sampler, numa, unclaimed, sample);

    g_free(sampler->before);
    sampler->before = now;
    memset(sampler->usage.cpus, 0, sampler->usage.n_cpus * sizeof(RwCpuUsage));
    return sample;
}
