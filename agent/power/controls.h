/* A node's power controls: a RAPL cap on each package, and cpufreq's limit on each group of cores
 * that share a clock. The caller states all the limits that it wants, and commits them. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

/* In the state directory, while any control has a value of ours. */
#define RW_POWER_JOURNAL "power-journal"

typedef struct RwControls RwControls;

/* `root` holds the /sys to write to, and `journal` is a file. Borrows the topology. */
RwControls *rw_controls_new(const char *root, RwTopology *topology, const char *journal);
/* Restores every control. */
void rw_controls_free(RwControls *controls);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwControls, rw_controls_free)

/* The limit that the package with these CPUs has without us; 0 if unknown. */
double rw_controls_package_watts(const RwControls *controls, const RwCpuSet *cpus);
/* Whether every package can be capped, and we see all who use it. If not, why not. */
bool rw_controls_can_cap(const RwControls *controls, GError **error);

typedef struct {
    double lowest, present; /* kHz */
} RwClock;

/* Fails unless the frequency of these CPUs can be limited, and no other's with it. */
bool rw_controls_can_clock(const RwControls *controls, const RwCpuSet *cpus, GError **error);
/* Of the first of such CPUs. */
RwClock rw_controls_read_clock(const RwControls *controls, const RwCpuSet *cpus);

void rw_controls_want_cap(RwControls *controls, const RwCpuSet *cpus, double watts);
void rw_controls_want_clock(RwControls *controls, const RwCpuSet *cpus, double khz);
/* Puts in force what has been wanted since the last call, and restores the rest. After a failure
 * nothing is in force, and the kind of control that failed is unusable for a while. */
bool rw_controls_commit(RwControls *controls, GError **error);
