/* What is known of a node's packages from its samples: their idle and peak power, who causes the
 * rest, and how a cap on the node is best divided. No I/O. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

typedef struct {
    RwCpuSet *cpus;
    double limit; /* its own, in watts without memory; 0 if unknown */

    /* Over the last sample. */
    double watts, memory_watts;
    double cores, own, others; /* how many we see, and how many were busy */
    bool has_strangers;        /* work that is not ours, beyond a node's own services */

    double idle, idle_memory, peak, peak_memory;
    bool idle_is_measured;

    double free_watts; /* lately, while energy mode left it alone */
    double budget;     /* its part of the node's cap, or 0 */
    double cap;        /* in force, or 0 */
    bool is_saving;    /* energy mode has lowered the cap below the budget */
} RwPackage;

typedef struct {
    RwTopology *topology;
    GPtrArray *all;           /* of RwPackage */
    const Rw__Sample *sample; /* borrowed while it is looked at */
} RwPackages;

RwPackages rw_packages_make(RwTopology *topology);
void rw_packages_clear(RwPackages *packages);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwPackages, rw_packages_clear)

/* The package with these CPUs, which is made if it is new. */
RwPackage *rw_packages_get(RwPackages *packages, const char *list);
/* The sample must have its power. */
void rw_packages_observe(RwPackages *packages, const Rw__Sample *sample);

typedef struct {
    double cores;
    /* Idle power by the cores that it holds, and the rest by busy time. */
    double watts;
    bool has_strangers; /* on its very cores */
} RwFootprint;

/* Of the job on these CPUs, in the sample that was observed last. */
RwFootprint rw_packages_footprint(const RwPackages *packages, const RwCpuSet *cpus);

/* The lowest cap that it can keep. */
double rw_package_least_watts(const RwPackage *package);
/* What a throttled package would draw without its cap, at a guess. */
double rw_package_appetite(const RwPackage *package);
bool rw_package_is_throttled(const RwPackage *package);
/* Sets each package's budget, the busier ones' higher. With 0 there is none. */
void rw_packages_divide(RwPackages *packages, double node_watts);
/* Adds the idle and peak power, and the caps. */
void rw_packages_describe(RwPackages *packages, Rw__Power *power);
