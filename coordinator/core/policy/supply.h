/* Cores over time, counted as one pool, for trying a schedule out: jobs are started one after
 * another, each as soon as there are cores for it. Times are in seconds from now. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

typedef struct {
    double time; /* of the last start */
    int64_t free;
    GArray *returns;
} RwSupply;

/* The whole cluster, and `cores` of it for one owner. */
RwSupply rw_supply_of_cluster(const RwCluster *cluster, double now);
RwSupply rw_supply_of_owner(const RwCluster *cluster, const RwOwner *owner, int64_t cores,
                            double now);
RwSupply rw_supply_copy(const RwSupply *supply);
void rw_supply_clear(RwSupply *supply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwSupply, rw_supply_clear)

/* With those that are in use. */
int64_t rw_supply_cores(const RwSupply *supply);
/* When so many will be free; INFINITY if never. */
double rw_supply_when(const RwSupply *supply, int64_t cores);

/* Moves on to the next return of cores. Fails if none is to come. */
bool rw_supply_advance(RwSupply *supply);
/* Starts a job as soon as it can. Its cores must come free at some time. */
void rw_supply_take(RwSupply *supply, int64_t cores, double seconds);
