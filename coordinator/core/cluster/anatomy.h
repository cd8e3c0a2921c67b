/* What placement reads from a topology: caches, kinds of core, huge pages, devices, distances. */
#pragma once
#include "coordinator/core/cluster/machine.h"

/* Completes a machine that has its cores and domains. */
void rw_anatomy_read(RwMachine *machine);
