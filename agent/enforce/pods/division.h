/* How an assignment divides a node's CPUs between its jobs and every other pod. No I/O. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

typedef struct {
    GHashTable *pods; /* UID -> Rw__Task__Pod, borrowed from the assignment */
    RwCpuSet *pool;   /* for all other pods; NULL if they keep the whole node */
    RwCpuSet *lent;   /* exclusive CPUs that the pool could not do without */
} RwDivision;

/* Leaves out any pod that rw_division_check refuses. */
RwDivision rw_division_make(RwTopology *topology, const Rw__Assignment *assignment);
void rw_division_clear(RwDivision *division);

bool rw_division_check(RwTopology *topology, const Rw__Task__Pod *pod, GError **error);

/* The pod whose cores a cgroup is to have, or NULL. Either of its container's ID and name may be
 * NULL. */
const Rw__Task__Pod *rw_division_find(const RwDivision *division, const char *uid, const char *id,
                                      const char *name);
