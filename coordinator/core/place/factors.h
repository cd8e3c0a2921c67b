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
    return cbrt(1 + load * load * load);
}

/* What that does to a program that wants `appetite` GB/s for each core. The more that it wants, the
 * more of its time it spends waiting for memory: half of it at 2 GB/s. */
static inline double rw_contention(double appetite, double load)
{
    return 1 + appetite / (appetite + 2) * (rw_memory_delay(load) - 1);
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
