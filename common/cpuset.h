/* Sets of CPUs or NUMA nodes, by operating-system index: hwloc bitmaps with g_autoptr. */
#pragma once
#include <hwloc.h>

#include "common/base.h"

typedef struct hwloc_bitmap_s RwCpuSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwCpuSet, hwloc_bitmap_free)

/* Declares `index` and loops it over the members. */
#define RW_EACH_BIT(index, set)                                                                    \
    for (int index = hwloc_bitmap_first(set); index >= 0; index = hwloc_bitmap_next(set, index))

RwCpuSet *rw_cpuset_new(void);

/* Linux list syntax: "0-3,8". The empty string is the empty set. */
RwCpuSet *rw_cpuset_parse(const char *text, GError **error);
char *rw_cpuset_format(const RwCpuSet *set);
