#include "tools/bench/load/agents/machines.h"

#include "common/topology.h"

#define CORE "l2:%d(size=1MiB) l1d:1(size=32KiB) core:1 pu:%d"

typedef struct {
    const char *name, *outline;
    int cores_per_cache, threads;
    uint64_t gigabytes; /* of one NUMA node, like the next */
    float peak_gbs, gflops;

    char *xml;
    RwTopology *topology;
    Rw__Survey *survey;
    Rw__Sample *sample;
} Kind;

/* tools/bench/stand_in_cluster.py gives Kubernetes the same. */
static Kind KINDS[] = {
    {"128 cores", "package:2 group:4 [numa(memory=64GiB)] l3:2(size=32MiB)", 8, 2, 64, 45, 40},
    {"96 cores", "package:2 group:2 [numa(memory=96GiB)] l3:1(size=52MiB)", 24, 2, 96, 120, 44},
    {"64 cores", "package:2 [numa(memory=128GiB)] l3:1(size=48MiB)", 32, 1, 128, 160, 39},
    {"32 cores", "package:1 [numa(memory=128GiB)] l3:1(size=54MiB)", 32, 2, 128, 140, 33},
};

enum {
    SHARED_EVERY = 51 /* such a node has another tenant, busy on its last cores */
};

static void calibrate(Kind *kind, Rw__Calibration *calibration)
{
    rw_set_string(&calibration->kind, kind->name);
    RW_APPEND(calibration, speeds, RW_NEW(calibration__speed));
    calibration->speeds[0]->gflops = kind->gflops;
    RW_EACH_NUMA_NODE (numa, kind->topology) {
        Rw__Calibration__Curve *curve = RW_NEW(calibration__curve);
        curve->numa_node = numa->os_index;
        for (uint32_t cores = 1; cores <= 32; cores *= 2) {
            RW_APPEND(curve, points, RW_NEW(calibration__point));
            curve->points[curve->n_points - 1]->cores = cores;
            curve->points[curve->n_points - 1]->gbs = MIN(12.0F * (float)cores, kind->peak_gbs);
        }
        RW_APPEND(calibration, curves, curve);
    }
}

static void make_sample(Kind *kind)
{
    Rw__Sample *sample = kind->sample = RW_NEW(sample);
    sample->readings = RW_NEW(readings);
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_by_type(kind->topology, HWLOC_OBJ_CORE, core)) != NULL;) {
        RW_APPEND(sample, cores, RW_NEW(sample__core));
        rw_take_string(&sample->cores[core->logical_index]->cpus, rw_cpuset_format(core->cpuset));
    }
    RW_EACH_NUMA_NODE (numa, kind->topology) {
        Rw__Sample__Memory *memory = RW_NEW(sample__memory);
        Rw__Readings__Bandwidth *bandwidth = RW_NEW(readings__bandwidth);
        memory->numa_node = bandwidth->numa_node = numa->os_index;
        memory->total = numa->attr->numanode.local_memory;
        memory->others = memory->cache = 1 << 30;
        RW_APPEND(sample, memory, memory);
        RW_APPEND(sample->readings, bandwidth, bandwidth);
    }
}

static Kind *kind_of(unsigned node)
{
    Kind *kind = &KINDS[node / 40 % G_N_ELEMENTS(KINDS)]; /* a rack is of one kind */
    if (kind->topology != NULL)
        return kind;
    g_autofree char *description =
        g_strdup_printf("%s " CORE, kind->outline, kind->cores_per_cache, kind->threads);
    kind->topology = rw_topology_from_synthetic(description, NULL);
    hwloc_obj_add_info(hwloc_get_root_obj(kind->topology), "HostName", "HOST");
    kind->xml = rw_topology_to_xml(kind->topology, NULL);
    kind->survey = RW_NEW(survey);
    kind->survey->hardware = RW_NEW(hardware);
    rw_set_string(&kind->survey->hardware->kind, kind->name);
    calibrate(kind, kind->survey->calibration = RW_NEW(calibration));
    make_sample(kind);
    return kind;
}

char *load_machine_topology(unsigned node, const char *name)
{
    const Kind *kind = kind_of(node);
    uint64_t bytes = kind->gigabytes << 30;
    g_autofree char *whole = g_strdup_printf("\"%" G_GUINT64_FORMAT "\"", bytes);
    g_autofree char *own =
        g_strdup_printf("\"%" G_GUINT64_FORMAT "\"", bytes - (900 << 20) - node % 997 * 4096UL);
    GString *xml = g_string_new(kind->xml);
    g_string_replace(xml, "HOST", name, 1);
    g_string_replace(xml, whole, own, 1);
    return g_string_free(xml, FALSE);
}

Rw__Survey *load_machine_survey(unsigned node)
{
    return kind_of(node)->survey;
}

static void add_task(Rw__Sample *sample, const Kind *kind, const Rw__Share *share)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL);
    float load = (float)g_random_double_range(0.85, 1);
    RW_EACH_BIT (cpu, cpus)
        sample->cores[cpu / kind->threads]->own = load;
    for (size_t i = 0; i < share->n_domain_cores; i++) {
        sample->memory[i]->own += (uint64_t)share->domain_cores[i] << 30;
        sample->readings->bandwidth[i]->own_gbs += load * (float)share->domain_cores[i];
    }
}

Rw__Sample *load_machine_sample(unsigned node, const Rw__Assignment *assignment)
{
    const Kind *kind = kind_of(node);
    Rw__Sample *sample = kind->sample;
    float noise = (float)g_random_double_range(0.001, 0.02);
    sample->time = rw_now();
    for (size_t i = 0; i < sample->n_cores; i++) {
        sample->cores[i]->own = 0;
        sample->cores[i]->others = node % SHARED_EVERY == 1 && i + 4 >= sample->n_cores ? 1 : noise;
    }
    for (size_t i = 0; i < sample->n_memory; i++) {
        sample->memory[i]->own = 0;
        sample->readings->bandwidth[i]->own_gbs = 0;
        sample->readings->bandwidth[i]->others_gbs = 10 * noise;
    }
    RW_EACH_FIELD (Rw__Task, task, assignment, tasks)
        add_task(sample, kind, task->share);
    RW_EACH_FIELD (Rw__Sample__Memory, memory, sample, memory)
        memory->free = memory->total - memory->own - memory->others - memory->cache;
    return sample;
}
