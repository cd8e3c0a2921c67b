/* Finds the packages among the kernel's RAPL power zones, which Intel and AMD processors have. */
#pragma once
#include "agent/sensors/energy.h"

/* intel-rapl-mmio, beside this, shows the same packages again. */
#define RW_RAPL_FOLDER "/sys/devices/virtual/powercap/intel-rapl"

typedef struct {
    char *zone;        /* a folder under RW_RAPL_FOLDER */
    char *memory_zone; /* likewise, or NULL */
    RwCpuSet *cpus;
} RwRaplPackage;

/* Of RwRaplPackage: those on which we may use a core, in the order of their CPUs. */
GPtrArray *rw_rapl_find(const char *root, RwTopology *topology);
