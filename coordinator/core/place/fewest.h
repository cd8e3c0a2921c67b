/* Chooses the fewest bins that hold an amount: zones, switches, nodes, NUMA nodes or caches. */
#pragma once
#include "common/base.h"

typedef struct {
    uint32_t room;
    uint32_t taken; /* the result */
    double penalty; /* for using the bin at all, as a fraction of the run time */
} RwBin;

/* A penalty for using two bins together. Never negative. */
typedef double (*RwApartFunc)(uint32_t a, uint32_t b, const void *data);

/* Of the smallest sets that will do, takes the one with the least penalty, then the least room, so
 * that large holes stay whole. Fills the largest bins first. `apart` may be NULL. Fails if the
 * rooms do not add up to enough. */
bool rw_fewest(RwBin *bins, uint32_t count, uint32_t wanted, RwApartFunc apart, const void *data);

/* The opposite: one to each bin in turn, least penalty first. The rooms must add up to enough. */
void rw_deal_out(RwBin *bins, uint32_t count, uint32_t wanted);
