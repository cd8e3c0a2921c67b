/* What the sensors of energy have in common. */
#pragma once
#include "agent/sensors/sensor.h"

#define RW_MEASURES_POWER "power"

typedef struct {
    double range; /* the joules at which it wraps to 0, or 0 if it never does */
    double joules;
    bool known;
} RwEnergyCounter;

/* The watts since the last reading. Fails with RW_ERROR_UNAVAILABLE at the first reading, and after
 * a counter was reset. */
bool rw_energy_count(RwEnergyCounter *counter, double joules, double seconds, double *watts,
                     GError **error);

/* All the CPUs of a package, or with `die` >= 0 of that die, including those that we may not use.
 * NULL if we may use none. */
RwCpuSet *rw_package_cpus(const char *root, RwTopology *topology, int package, int die);

/* Fails if an earlier sensor has measured this sample's power. */
bool rw_energy_check_wanted(const RwInterval *interval, GError **error);
/* `memory_watts` is negative if it is not measured. */
void rw_energy_add(Rw__Power *power, const RwCpuSet *cpus, double watts, double memory_watts);
/* Moves the packages into the sample, unless one of them draws nothing. */
bool rw_energy_report(Rw__Power **power, RwInterval *interval, GError **error);
