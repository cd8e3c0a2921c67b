/* The time model's factors for contention and distance. Each multiplies a run time. */
#pragma once
#include <math.h>

#include "common/base.h"

/* The slowest rank sets the pace, and one that shares its core runs at half speed. */
#define RW_BUSY_CORE_PACE 2.0
/* Paces within this ratio are one class: calibrations differ by as much from noise. */
#define RW_SAME_PACE 1.07

/* How much longer memory takes to answer when `load` times its bandwidth is asked of it. The knee
 * is as round as that of STREAM against active cores. */
static inline double rw_memory_delay(double load)
{
    double cube = load * load * load;
    return cube < 0.05 ? 1 + cube / 3 : cbrt(1 + cube); /* the same, and much faster */
}

/* How a program uses memory: see the message Habits. */
typedef struct {
    double gbs, sensitivity, crowding;
} RwTraits;

/* The more that a program wants, the more of its time it tends to wait: half of it at 2 GB/s. */
static inline RwTraits rw_typical_traits(double gbs)
{
    return (RwTraits){gbs, gbs / (gbs + 2)};
}

/* `density` is the fraction of the NUMA node's cores that the program has. */
static inline double rw_contention(RwTraits traits, double load, double density)
{
    return (1 + traits.sensitivity * (rw_memory_delay(load) - 1)) * exp(traits.crowding * density);
}

/* For a job over this many NUMA nodes of one machine, or this many switches of one zone. */
static inline double rw_distance_within(double parts)
{
    return 1 + 0.03 * log2(MAX(parts, 1));
}

/* Leaving shared memory costs most. */
static inline double rw_distance_of_nodes(uint32_t nodes)
{
    return nodes > 1 ? 1.05 + 0.02 * log2(nodes) : 1;
}

/* For a job over several zones, with this mean round trip between them. */
static inline double rw_distance_of_zones(double milliseconds)
{
    return 1.5 + 0.5 * log2(1 + milliseconds);
}
