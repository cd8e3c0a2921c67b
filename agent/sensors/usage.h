/* What our own jobs used since the last sample, so that it can be told from other people's use. */
#pragma once
#include "common/cpuset.h"

typedef struct {
    double cpu_seconds;
    double resident_bytes; /* of the processes that run here */
} RwCpuUsage;

typedef struct {
    RwCpuUsage *cpus; /* by operating-system index */
    int n_cpus;
} RwUsage;

/* Spreads an amount evenly over `cpus`. */
void rw_usage_charge(RwUsage *usage, const RwCpuSet *cpus, RwCpuUsage amount);

/* Remembers how much of one job has been charged. */
typedef struct RwMeter RwMeter;

RwMeter *rw_meter_new(const char *cpus);
void rw_meter_free(RwMeter *meter);
/* The job has other CPUs from now on. */
void rw_meter_move(RwMeter *meter, const char *cpus);

/* Charges what the processes from `root` down have used since the last call. */
void rw_meter_charge_tree(RwMeter *meter, pid_t root, RwUsage *usage);
/* Likewise for one process whose threads each stay on a CPU. */
void rw_meter_charge_threads(RwMeter *meter, pid_t pid, RwUsage *usage);
/* Charges what is missing from a total, which is all that is known of a job that has ended. */
void rw_meter_charge_total(RwMeter *meter, double cpu_seconds, RwUsage *usage);
