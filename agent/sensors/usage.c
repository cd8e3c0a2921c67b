#include "agent/sensors/usage.h"

#include <sched.h>

#include "agent/sensors/process.h"

struct RwMeter {
    RwCpuSet *cpus;
    double charged;
    GHashTable *by_process; /* pid -> its CPU seconds at the last call */
};

void rw_usage_charge(RwUsage *usage, const RwCpuSet *cpus, RwCpuUsage amount)
{
    int count = hwloc_bitmap_weight(cpus);
    RW_EACH_BIT (cpu, cpus) {
        if (cpu < usage->n_cpus) {
            usage->cpus[cpu].cpu_seconds += amount.cpu_seconds / count;
            usage->cpus[cpu].resident_bytes += amount.resident_bytes / count;
        }
    }
}

RwMeter *rw_meter_new(const char *cpus)
{
    RwMeter *meter = g_new(RwMeter, 1);
    *meter = (RwMeter){rw_cpuset_parse(cpus, NULL) ?: rw_cpuset_new(), 0,
                       g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return meter;
}

void rw_meter_free(RwMeter *meter)
{
    hwloc_bitmap_free(meter->cpus);
    g_hash_table_unref(meter->by_process);
    g_free(meter);
}

void rw_meter_move(RwMeter *meter, const char *cpus)
{
    hwloc_bitmap_list_sscanf(meter->cpus, cpus);
}

/* Where its threads may run. Reading each thread's own CPU would cost a file apiece. */
static RwCpuSet *cpus_of(const RwProcess *process, const RwCpuSet *allowed)
{
    RwCpuSet *cpus = rw_cpuset_new();
    cpu_set_t mask[8];
    if (process->threads > 1 && sched_getaffinity(process->pid, sizeof mask, mask) == 0) {
        RW_EACH_BIT (cpu, allowed)
            if (CPU_ISSET_S(cpu, sizeof mask, mask))
                hwloc_bitmap_set(cpus, cpu);
    }
    if (hwloc_bitmap_iszero(cpus))
        hwloc_bitmap_set(cpus, process->last_cpu);
    return cpus;
}

/* The CPU seconds that are new since `before`. */
static double advance(RwMeter *meter, GHashTable *before, const RwProcess *process)
{
    const double *earlier = g_hash_table_lookup(before, GINT_TO_POINTER(process->pid));
    double seconds = MAX(process->cpu_seconds - (earlier != NULL ? *earlier : 0), 0);
    g_hash_table_insert(meter->by_process, GINT_TO_POINTER(process->pid),
                        g_memdup2(&process->cpu_seconds, sizeof(double)));
    meter->charged += seconds;
    return seconds;
}

void rw_meter_charge_threads(RwMeter *meter, pid_t pid, RwUsage *usage)
{
    g_autoptr(GArray) threads = rw_process_threads(pid);
    g_autoptr(RwCpuSet) cpu = rw_cpuset_new();
    for (guint i = 0; i < threads->len; i++) {
        const RwProcess *thread = &g_array_index(threads, RwProcess, i);
        hwloc_bitmap_only(cpu, thread->last_cpu);
        rw_usage_charge(usage, cpu,
                        (RwCpuUsage){advance(meter, meter->by_process, thread),
                                     thread->pid == pid ? (double)thread->resident_bytes : 0});
    }
}

void rw_meter_charge_tree(RwMeter *meter, pid_t root, RwUsage *usage)
{
    g_autoptr(GArray) tree = rw_process_tree(root);
    g_autoptr(GHashTable) before = meter->by_process;
    meter->by_process = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double total = 0;

    for (guint i = 0; i < tree->len; i++) {
        const RwProcess *process = &g_array_index(tree, RwProcess, i);
        double seconds = advance(meter, before, process);
        g_autoptr(RwCpuSet) cpus = cpus_of(process, meter->cpus);
        rw_usage_charge(usage, cpus, (RwCpuUsage){seconds, (double)process->resident_bytes});
        total += process->cpu_seconds + process->reaped_cpu_seconds;
    }
    rw_meter_charge_total(meter, total, usage);
}

void rw_meter_charge_total(RwMeter *meter, double cpu_seconds, RwUsage *usage)
{
    if (cpu_seconds > meter->charged)
        rw_usage_charge(usage, meter->cpus, (RwCpuUsage){cpu_seconds - meter->charged});
    meter->charged = MAX(meter->charged, cpu_seconds);
}
