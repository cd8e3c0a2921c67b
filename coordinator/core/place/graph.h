/* Traffic as a graph of ranks, and Scotch's cuts through it. */
#pragma once
#include "common/message.h"

typedef struct {
    uint32_t peer;
    float bytes;
} RwChannel;

/* A rank's channels are channels[starts[rank]] up to channels[starts[rank + 1]]. */
typedef struct {
    uint32_t ranks;
    uint32_t *starts;
    RwChannel *channels;
} RwGraph;

#define RW_EACH_CHANNEL(channel, graph, rank)                                                      \
    for (const RwChannel *channel = (graph)->channels + (graph)->starts[rank];                     \
         channel < (graph)->channels + (graph)->starts[(rank) + 1]; channel++)

/* Dense traffic is thinned to each rank's heaviest channels: Scotch would take seconds over it. */
void rw_graph_init(RwGraph *graph, const Rw__RecordedTraffic *traffic);
void rw_graph_clear(RwGraph *graph);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwGraph, rw_graph_clear)

/* Cuts one graph many times. The same calls give the same cuts. */
typedef struct RwCutter RwCutter;

RwCutter *rw_cutter_new(const RwGraph *graph);
void rw_cutter_free(RwCutter *cutter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwCutter, rw_cutter_free)

/* Reorders `count` ranks so that little traffic passes between the first `left` and the rest. */
void rw_cutter_cut(RwCutter *cutter, uint32_t *ranks, uint32_t count, uint32_t left);
