#include "coordinator/core/place/graph.h"

#include <math.h>
#include <stdio.h>
/* Needs stdio.h before it. */
#include <scotch.h>

/* Coarsen, grow a first cut, and mend it on the way back up. */
#define STRATEGY                                                                                   \
    "r{job=t,map=t,poli=S,sep=m{vert=32,low=h{pass=6}f{bal=0.13,move=40},asc=f{bal=0.05,move=80}}" \
    "f{bal=0.002,move=80}}"

enum {
    LEAST_PARTNERS = 32,
    CHANNEL_BUDGET = 32768,
    TOTAL_WEIGHT = 1 << 28, /* Scotch adds weights up in 32 bits */
    ABSENT = -1,
};

/* A little noise, the same from both ends, so that thinning among equals picks at random. */
static float weight_of(const Rw__RecordedTraffic *traffic, size_t i)
{
    uint32_t hash = (traffic->low[i] * 0x9E3779B1U ^ traffic->high[i]) * 0x85EBCA6BU;
    return (float)traffic->bytes[i] * (1 + (float)((hash ^ hash >> 15) * 0xC2B2AE35U >> 20) / 4e6F);
}

/* With the channels that reach the floor of either end. */
static void build(RwGraph *graph, const Rw__RecordedTraffic *traffic, const float *floors)
{
    uint32_t *starts = g_new0(uint32_t, traffic->ranks + 2);
    *graph = (RwGraph){traffic->ranks, starts, g_new0(RwChannel, 2 * traffic->n_bytes + 1)};
    for (int fill = 0; fill < 2; fill++) {
        for (size_t i = 0; i < traffic->n_bytes; i++) {
            uint32_t low = traffic->low[i], high = traffic->high[i];
            float bytes = weight_of(traffic, i);
            if (bytes <= MIN(floors[low], floors[high]))
                continue;
            if (fill) {
                graph->channels[starts[low + 1]++] = (RwChannel){high, bytes};
                graph->channels[starts[high + 1]++] = (RwChannel){low, bytes};
            } else {
                starts[low + 2]++;
                starts[high + 2]++;
            }
        }
        for (uint32_t i = 2; !fill && i < traffic->ranks + 2; i++)
            starts[i] += starts[i - 1];
    }
}

static int heaviest_first(const void *a, const void *b)
{
    float first = ((const RwChannel *)a)->bytes, second = ((const RwChannel *)b)->bytes;
    return (first < second) - (first > second);
}

void rw_graph_init(RwGraph *graph, const Rw__RecordedTraffic *traffic)
{
    g_autofree float *floors = g_new0(float, traffic->ranks);
    uint32_t partners = MAX(LEAST_PARTNERS, CHANNEL_BUDGET / traffic->ranks);
    g_auto(RwGraph) whole = {0};
    build(&whole, traffic, floors);
    for (uint32_t rank = 0; rank < whole.ranks; rank++) {
        RwChannel *own = whole.channels + whole.starts[rank];
        uint32_t count = whole.starts[rank + 1] - whole.starts[rank];
        if (count > partners) {
            qsort(own, count, sizeof *own, heaviest_first);
            floors[rank] = own[partners].bytes;
        }
    }
    build(graph, traffic, floors);
}

void rw_graph_clear(RwGraph *graph)
{
    g_free(graph->starts);
    g_free(graph->channels);
}

struct RwCutter {
    const RwGraph *graph;
    SCOTCH_Context context;
    SCOTCH_Strat strategy;
    SCOTCH_Num *local; /* by rank: its number among those being cut, or ABSENT */
    /* The ranks being cut, as Scotch wants them. */
    SCOTCH_Num *starts, *peers, *weights, *sides;
};

RwCutter *rw_cutter_new(const RwGraph *graph)
{
    RwCutter *cutter = g_new(RwCutter, 1);
    cutter->graph = graph;
    cutter->local = g_new(SCOTCH_Num, graph->ranks);
    cutter->sides = g_new(SCOTCH_Num, graph->ranks);
    cutter->starts = g_new(SCOTCH_Num, graph->ranks + 1);
    cutter->peers = g_new(SCOTCH_Num, graph->starts[graph->ranks] + 1);
    cutter->weights = g_new(SCOTCH_Num, graph->starts[graph->ranks] + 1);
    for (uint32_t rank = 0; rank < graph->ranks; rank++)
        cutter->local[rank] = ABSENT;
    /* Left to itself, Scotch starts a thread for every core at each cut. */
    SCOTCH_contextInit(&cutter->context);
    SCOTCH_contextThreadSpawn(&cutter->context, 1, NULL);
    SCOTCH_contextRandomClone(&cutter->context);
    SCOTCH_contextRandomSeed(&cutter->context, 1);
    SCOTCH_stratInit(&cutter->strategy);
    SCOTCH_stratGraphMap(&cutter->strategy, STRATEGY);
    return cutter;
}

void rw_cutter_free(RwCutter *cutter)
{
    SCOTCH_stratExit(&cutter->strategy);
    SCOTCH_contextExit(&cutter->context);
    g_free(cutter->local);
    g_free(cutter->sides);
    g_free(cutter->starts);
    g_free(cutter->peers);
    g_free(cutter->weights);
    g_free(cutter);
}

/* Copies the channels among `ranks`, and returns how many ends they have. */
static SCOTCH_Num induce(RwCutter *cutter, const uint32_t *ranks, uint32_t count)
{
    double total = 0;
    SCOTCH_Num ends = 0;
    for (uint32_t i = 0; i < count; i++)
        cutter->local[ranks[i]] = (SCOTCH_Num)i;
    for (uint32_t i = 0; i < count; i++)
        RW_EACH_CHANNEL (channel, cutter->graph, ranks[i])
            total += cutter->local[channel->peer] != ABSENT ? channel->bytes : 0;
    for (uint32_t i = 0; i < count; i++) {
        cutter->starts[i] = ends;
        RW_EACH_CHANNEL (channel, cutter->graph, ranks[i]) {
            SCOTCH_Num peer = cutter->local[channel->peer];
            SCOTCH_Num weight =
                peer != ABSENT ? (SCOTCH_Num)(channel->bytes / total * TOTAL_WEIGHT) : 0;
            cutter->peers[ends] = peer;
            cutter->weights[ends] = weight;
            ends += weight > 0;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        cutter->local[ranks[i]] = ABSENT;
    return cutter->starts[count] = ends;
}

static bool ask_scotch(RwCutter *cutter, SCOTCH_Num count, SCOTCH_Num left)
{
    SCOTCH_Graph graph, bound;
    SCOTCH_Arch halves;
    SCOTCH_graphInit(&graph);
    SCOTCH_graphInit(&bound);
    SCOTCH_archInit(&halves);
    bool cut = SCOTCH_graphBuild(&graph, 0, count, cutter->starts, NULL, NULL, NULL,
                                 cutter->starts[count], cutter->peers, cutter->weights) == 0 &&
               SCOTCH_contextBindGraph(&cutter->context, &graph, &bound) == 0 &&
               SCOTCH_archCmpltw(&halves, 2, (SCOTCH_Num[]){left, count - left}) == 0 &&
               SCOTCH_graphMap(&bound, &halves, &cutter->strategy, cutter->sides) == 0;
    SCOTCH_archExit(&halves);
    SCOTCH_graphExit(&bound);
    SCOTCH_graphExit(&graph);
    return cut;
}

/* Moves the rank that is held least by its side. */
static void move_one_from(RwCutter *cutter, uint32_t count, SCOTCH_Num side)
{
    uint32_t best = 0;
    int64_t least = INT64_MAX;
    for (uint32_t i = 0; i < count; i++) {
        if (cutter->sides[i] != side)
            continue;
        int64_t hold = 0;
        for (SCOTCH_Num end = cutter->starts[i]; end < cutter->starts[i + 1]; end++)
            hold += cutter->weights[end] * (cutter->sides[cutter->peers[end]] == side ? 1 : -1);
        if (hold < least) {
            least = hold;
            best = i;
        }
    }
    cutter->sides[best] = !side;
}

void rw_cutter_cut(RwCutter *cutter, uint32_t *ranks, uint32_t count, uint32_t left)
{
    if (count <= 2 || induce(cutter, ranks, count) == 0 ||
        !ask_scotch(cutter, (SCOTCH_Num)count, (SCOTCH_Num)left))
        return;
    /* Scotch's balance is close, and ours must be exact. */
    int64_t excess = -(int64_t)left;
    for (uint32_t i = 0; i < count; i++)
        excess += cutter->sides[i] == 0;
    for (int64_t moves = llabs(excess); moves > 0; moves--)
        move_one_from(cutter, count, excess < 0);

    g_autofree uint32_t *before = g_memdup2(ranks, count * sizeof *ranks);
    uint32_t next[2] = {0, left};
    for (uint32_t i = 0; i < count; i++)
        ranks[next[cutter->sides[i]]++] = before[i];
}
