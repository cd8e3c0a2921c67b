#include "coordinator/demo/machines.h"

#include <math.h>

#include "coordinator/demo/apps.h"
#include "coordinator/demo/power.h"

typedef struct {
    const char *name, *zone, *topology;
    float peak_gbs; /* of one NUMA node */
    bool has_counters;
} Kind;

static const Kind KINDS[] = {
    {"dense", "east", "package:2 numa:4(memory=32GiB) core:8 pu:2", 40, true},
    {"wide", "east", "package:2 numa:1(memory=192GiB) core:24 pu:2", 110, true},
    {"fast", "west", "package:2 numa:2(memory=64GiB) core:16 pu:1", 75, true},
    {"cloud", "west", "package:1 numa:1(memory=128GiB) core:32 pu:2", 140, false},
};

enum {
    N_KINDS = G_N_ELEMENTS(KINDS),
    SHARED_EVERY = 7, /* such nodes have a neighbour, which comes and goes on their last cores */
    NEIGHBOUR_CORES = 6,
};

static const Kind *kind_of(const RwNode *node)
{
    return &KINDS[node->index % N_KINDS];
}

static Rw__Survey *make_survey(const Kind *kind, const RwMachine *machine)
{
    Rw__Survey *survey = RW_NEW(survey);
    survey->calibration = RW_NEW(calibration);
    for (uint32_t domain = 0; domain < machine->n_domains; domain++) {
        Rw__Calibration__Curve *curve = RW_NEW(calibration__curve);
        Rw__Calibration__Point *point = RW_NEW(calibration__point);
        point->cores = machine->n_cores / machine->n_domains;
        point->gbs = kind->peak_gbs;
        curve->numa_node = domain;
        RW_APPEND(curve, points, point);
        RW_APPEND(survey->calibration, curves, curve);
    }
    return survey;
}

void rw_demo_add_nodes(RwCluster *cluster, unsigned count)
{
    RwMachine *machines[N_KINDS];
    for (int i = 0; i < N_KINDS; i++)
        machines[i] = rw_machine_new(rw_topology_from_synthetic(KINDS[i].topology, NULL));
    for (unsigned i = 0; i < count; i++) {
        const Kind *kind = &KINDS[i % N_KINDS];
        g_autofree char *name = g_strdup_printf("%s-%u", kind->name, i / N_KINDS + 1);
        RwNode *node = rw_cluster_join(cluster, name, machines[i % N_KINDS], NULL);
        node->zone = g_intern_string(kind->zone);
        node->survey = make_survey(kind, node->machine);
    }
    for (int i = 0; i < N_KINDS; i++)
        rw_machine_unref(machines[i]);
}

static Rw__Sample *idle_sample(const RwMachine *machine, double now)
{
    Rw__Sample *sample = RW_NEW(sample);
    sample->time = now;
    sample->readings = RW_NEW(readings);
    for (uint32_t core = 0; core < machine->n_cores; core++)
        RW_APPEND(sample, cores, RW_NEW(sample__core));
    for (uint32_t domain = 0; domain < machine->n_domains; domain++) {
        Rw__Sample__Memory *memory = RW_NEW(sample__memory);
        Rw__Readings__Bandwidth *bandwidth = RW_NEW(readings__bandwidth);
        memory->numa_node = bandwidth->numa_node = domain;
        memory->free = memory->total = machine->domains[domain].memory;
        RW_APPEND(sample, memory, memory);
        RW_APPEND(sample->readings, bandwidth, bandwidth);
    }
    return sample;
}

static void add_job(Rw__Sample *sample, const RwNode *node, const RwJob *job)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(rw_node_share_of(node, job)->cpus, NULL);
    g_autoptr(RwCpuSet) cores = rw_machine_cores_of(node->machine, cpus);
    float load = (float)(0.88 + 0.12 * sin(sample->time / 20 + (double)job->serial));
    float gbs = load * (float)rw_demo_gbs_per_core(job->record);
    uint64_t bytes = rw_job_request(job)->memory_per_rank;
    RW_EACH_BIT (core, cores) {
        uint32_t domain = node->machine->cores[core].domain;
        Rw__Readings__Bandwidth *bandwidth = sample->readings->bandwidth[domain];
        sample->cores[core]->own = load;
        sample->memory[domain]->own += bytes;
        sample->memory[domain]->free -= bytes;
        bandwidth->own_gbs = MIN(bandwidth->own_gbs + gbs, kind_of(node)->peak_gbs);
    }
}

static void add_neighbour(Rw__Sample *sample, const RwNode *node)
{
    float load = (float)CLAMP(0.5 + sin(sample->time / 90 + node->index), 0, 0.9);
    for (size_t i = sample->n_cores - NEIGHBOUR_CORES; i < sample->n_cores; i++)
        sample->cores[i]->others = MIN(load, 1 - sample->cores[i]->own);
}

void rw_demo_sample(RwNode *node, double now)
{
    rw_auto Rw__Sample *sample = idle_sample(node->machine, now);
    RW_EACH (RwJob, job, node->jobs)
        add_job(sample, node, job);
    if (node->index % SHARED_EVERY == 1)
        add_neighbour(sample, node);
    sample->power = rw_demo_power(node, sample);
    if (!kind_of(node)->has_counters)
        rw_message_clear(&sample->readings);
    rw_node_observe(node, sample);
}
