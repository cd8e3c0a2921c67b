/* The kinds of machine that agents have shown. A large topology takes milliseconds to read and a
 * megabyte to hold, so like nodes share one. */
#pragma once
#include "coordinator/core/cluster/machine.h"

typedef struct RwCatalogue RwCatalogue;

RwCatalogue *rw_catalogue_new(void);
void rw_catalogue_free(RwCatalogue *catalogue);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwCatalogue, rw_catalogue_free)

/* The machine of an hwloc export, with a reference for the caller. It may be that of another node,
 * which differs in names and serial numbers, and by under 64 MiB in each NUMA node's memory. */
RwMachine *rw_catalogue_find(RwCatalogue *catalogue, const char *xml, GError **error);
