/* The fixed shape of a node: whole cores, grouped by the memory that is nearest to them. Nodes of
 * one kind share a machine. */
#pragma once
#include "common/topology.h"

typedef struct {
    hwloc_obj_t object; /* its cpuset holds the sibling threads */
    uint32_t domain, package, kind;
    uint32_t cache; /* the last-level one, or the part of it that lies in the domain */
} RwCoreInfo;

enum {
    RW_MAX_KINDS = 4
};

typedef struct {
    RwCpuSet *cores;
    double speed; /* of the fastest kind's, as far as the topology tells */
} RwCoreKind;

/* Usually one NUMA node. Cores with no memory of their own get the nearest nodes that have some. */
typedef struct {
    RwCpuSet *cores; /* indexes into RwMachine.cores, not CPUs */
    uint32_t n_cores;
    RwCpuSet *mems;
    uint64_t memory;
    uint64_t huge_pages;  /* in bytes */
    uint32_t gpus, cards; /* nearby; the network cards are those of the fastest class */
} RwDomain;

typedef struct {
    RwTopology *topology;
    RwCoreInfo *cores;
    uint32_t n_cores;
    RwDomain *domains;
    uint32_t n_domains;
    uint64_t memory; /* RW_PLENTY if the topology states none */
    uint64_t huge_pages;
    double *distances;              /* between domains, row by row; 1 from each to itself */
    RwCoreKind kinds[RW_MAX_KINDS]; /* slowest first */
    uint32_t n_kinds, n_caches;
    uint64_t cache_bytes; /* of all last-level caches */
    uint32_t pooled;      /* cores that are only counted. A pool has no others, and no topology. */
} RwMachine;

#define RW_PLENTY ((uint64_t)1 << 62)

/* Takes the topology. */
RwMachine *rw_machine_new(RwTopology *topology);
RwMachine *rw_machine_new_pool(uint32_t cores);
RwMachine *rw_machine_ref(RwMachine *machine);
void rw_machine_unref(RwMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwMachine, rw_machine_unref)

/* The cores that have a thread among `cpus`. */
RwCpuSet *rw_machine_cores_of(const RwMachine *machine, const RwCpuSet *cpus);
/* The CPUs of `cores` and the memory nearest to them, in list syntax. */
char *rw_machine_format_cpus(const RwMachine *machine, const RwCpuSet *cores);
char *rw_machine_format_mems(const RwMachine *machine, const RwCpuSet *cores);
