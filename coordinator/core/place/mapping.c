#include "coordinator/core/place/mapping.h"

#include <math.h>

#include "coordinator/core/place/graph.h"

/* The largest thing that two seats do not share. */
typedef enum {
    ZONE,
    SWITCH,
    NODE,
    PACKAGE,
    DOMAIN,
    CACHE,
    LEVELS,
} Level;

/* What a byte costs across each level, and within a cache. */
static const float DISTANCES[LEVELS + 1] = {200, 150, 100, 10, 5, 3, 1};
static const float DISTANCE_PER_MILLISECOND = 1000;
/* Less is rounding, and not worth a mapping that people find harder to read. */
static const double WORTH_MAPPING = 0.9999;

enum {
    /* Both in visits to a channel. Small jobs get many tries, and large ones a single one. */
    TRYING_BUDGET = 12000,
    SWAPPING_BUDGET = 6000000,
    MOST_TRIES = 12,
};

typedef struct {
    uint32_t part[LEVELS]; /* numbered through the whole job */
} Address;

typedef struct {
    const RwGraph *graph;
    Address *addresses; /* by seat, like `ranks` */
    uint32_t *ranks;
    uint32_t *seats;        /* by rank */
    uint32_t *cache_starts; /* the first seat of each cache, and the number of seats */
    uint32_t n_zones;
    float *zone_distances; /* row by row */
    int64_t budget;
} Mapper;

static Level level_between(const RwSeat *a, const RwSeat *b)
{
    if (a->node != b->node)
        return a->node->zone != b->node->zone                       ? ZONE
               : a->node->network_switch != b->node->network_switch ? SWITCH
                                                                    : NODE;
    if (a->core->package != b->core->package)
        return PACKAGE;
    return a->core->domain != b->core->domain ? DOMAIN
           : a->core->cache != b->core->cache ? CACHE
                                              : LEVELS;
}

static void read_seats(Mapper *mapper, const RwSeat *seats, const RwNetwork *network)
{
    uint32_t count = mapper->graph->ranks;
    g_autoptr(GPtrArray) zones = g_ptr_array_new();
    g_ptr_array_add(zones, (gpointer)seats[0].node->zone);
    for (uint32_t seat = 1; seat < count; seat++) {
        Address *address = &mapper->addresses[seat];
        *address = address[-1];
        for (Level level = level_between(&seats[seat - 1], &seats[seat]); level < LEVELS; level++)
            address->part[level]++;
        if (address->part[ZONE] == zones->len)
            g_ptr_array_add(zones, (gpointer)seats[seat].node->zone);
        if (address->part[CACHE] != address[-1].part[CACHE])
            mapper->cache_starts[address->part[CACHE]] = seat;
    }
    mapper->cache_starts[mapper->addresses[count - 1].part[CACHE] + 1] = count;

    mapper->n_zones = zones->len;
    mapper->zone_distances = g_new(float, (size_t)zones->len * zones->len);
    for (guint i = 0; i < zones->len * zones->len; i++)
        mapper->zone_distances[i] =
            DISTANCES[ZONE] + DISTANCE_PER_MILLISECOND *
                                  (float)rw_network_latency(network, zones->pdata[i / zones->len],
                                                            zones->pdata[i % zones->len]);
}

static float distance(const Mapper *mapper, uint32_t a, uint32_t b)
{
    const uint32_t *first = mapper->addresses[a].part, *second = mapper->addresses[b].part;
    if (first[ZONE] != second[ZONE])
        return mapper->zone_distances[first[ZONE] * mapper->n_zones + second[ZONE]];
    int shared = 1;
    for (Level level = SWITCH; level < LEVELS; level++)
        shared += first[level] == second[level];
    return DISTANCES[shared];
}

/* Over all of the traffic, with nothing thinned away. */
static double total_cost(const Mapper *mapper, const Rw__RecordedTraffic *traffic)
{
    double cost = 0;
    for (size_t i = 0; i < traffic->n_bytes; i++)
        cost += (double)traffic->bytes[i] *
                distance(mapper, mapper->seats[traffic->low[i]], mapper->seats[traffic->high[i]]);
    return cost;
}

/* Of the borders at the highest level within a range of seats, the one nearest to its middle.
 * `first` if the range lies in one cache. */
static uint32_t find_border(const Mapper *mapper, uint32_t first, uint32_t end)
{
    const Address *addresses = mapper->addresses;
    Level level = ZONE;
    while (level < LEVELS && addresses[first].part[level] == addresses[end - 1].part[level])
        level++;
    uint32_t best = first;
    for (uint32_t seat = first + 1; level < LEVELS && seat < end; seat++)
        if (addresses[seat].part[level] != addresses[seat - 1].part[level] &&
            MIN(seat - first, end - seat) > MIN(best - first, end - best))
            best = seat;
    return best;
}

/* NOLINTNEXTLINE(misc-no-recursion): it halves the range */
static void bisect(Mapper *mapper, RwCutter *cutter, uint32_t first, uint32_t end)
{
    uint32_t border = find_border(mapper, first, end);
    if (border == first)
        return;
    rw_cutter_cut(cutter, mapper->ranks + first, end - first, border - first);
    bisect(mapper, cutter, first, border);
    bisect(mapper, cutter, border, end);
}

static void swap_seats(Mapper *mapper, uint32_t a, uint32_t b)
{
    uint32_t rank = mapper->ranks[a];
    mapper->seats[mapper->ranks[a] = mapper->ranks[b]] = a;
    mapper->seats[mapper->ranks[b] = rank] = b;
}

/* What a rank's channels would cost from a seat, leaving out the one to `except`. */
static double cost_from(Mapper *mapper, uint32_t rank, uint32_t seat, uint32_t except)
{
    double cost = 0;
    RW_EACH_CHANNEL (channel, mapper->graph, rank)
        if (channel->peer != except)
            cost += (double)channel->bytes * distance(mapper, seat, mapper->seats[channel->peer]);
    mapper->budget -= mapper->graph->starts[rank + 1] - mapper->graph->starts[rank];
    return cost;
}

/* Swaps the rank with the one in a cache with which that gains most, if any gains. */
static bool swap_into(Mapper *mapper, uint32_t rank, uint32_t cache)
{
    uint32_t own = mapper->seats[rank], best = own;
    double most = 0;
    for (uint32_t seat = mapper->cache_starts[cache]; seat < mapper->cache_starts[cache + 1];
         seat++) {
        uint32_t other = mapper->ranks[seat];
        double before = cost_from(mapper, rank, own, other) + cost_from(mapper, other, seat, rank);
        double after = cost_from(mapper, rank, seat, other) + cost_from(mapper, other, own, rank);
        if (before * WORTH_MAPPING - after > most) {
            most = before * WORTH_MAPPING - after;
            best = seat;
        }
    }
    swap_seats(mapper, own, best);
    return best != own;
}

/* Tries the caches of the rank's partners. `tried` marks each with the last rank that did. */
static bool improve_rank(Mapper *mapper, uint32_t rank, uint32_t *tried)
{
    double now = cost_from(mapper, rank, mapper->seats[rank], rank);
    RW_EACH_CHANNEL (channel, mapper->graph, rank) {
        uint32_t seat = mapper->seats[channel->peer], cache = mapper->addresses[seat].part[CACHE];
        if (tried[cache] == rank + 1 || mapper->budget <= 0)
            continue;
        tried[cache] = rank + 1;
        if (cost_from(mapper, rank, seat, rank) < now * WORTH_MAPPING &&
            swap_into(mapper, rank, cache))
            return true;
    }
    return false;
}

static void swap_ranks(Mapper *mapper)
{
    for (bool improved = true; improved && mapper->budget > 0;) {
        g_autofree uint32_t *tried = g_new0(uint32_t, mapper->graph->ranks);
        improved = false;
        for (uint32_t rank = 0; rank < mapper->graph->ranks; rank++)
            improved |= improve_rank(mapper, rank, tried);
    }
}

/* The cost of all channels that touch two ranges of seats, counting each once. */
static double cost_of_ranges(Mapper *mapper, uint32_t a, uint32_t b, uint32_t length)
{
    double cost = 0;
    for (uint32_t i = 0; i < 2 * length; i++) {
        uint32_t seat = i < length ? a + i : b + i - length;
        RW_EACH_CHANNEL (channel, mapper->graph, mapper->ranks[seat]) {
            uint32_t far = mapper->seats[channel->peer];
            bool inner = far - a < length || far - b < length;
            cost += (double)channel->bytes * distance(mapper, seat, far) / (inner ? 2 : 1);
            mapper->budget--;
        }
    }
    return cost;
}

static bool try_exchange(Mapper *mapper, uint32_t a, uint32_t b, uint32_t length)
{
    double before = cost_of_ranges(mapper, a, b, length);
    for (uint32_t i = 0; i < length; i++)
        swap_seats(mapper, a + i, b + i);
    if (cost_of_ranges(mapper, a, b, length) < before * WORTH_MAPPING)
        return true;
    for (uint32_t i = 0; i < length; i++)
        swap_seats(mapper, a + i, b + i);
    return false;
}

/* Cuts know nothing of latencies. This brings the busiest ranks to the best-connected zone. */
static void exchange_zones(Mapper *mapper)
{
    g_autofree uint32_t *ends = g_new0(uint32_t, mapper->n_zones + 1);
    for (uint32_t seat = 0; seat < mapper->graph->ranks; seat++)
        ends[mapper->addresses[seat].part[ZONE] + 1] = seat + 1;
    for (bool improved = mapper->n_zones > 2; improved;) {
        improved = false;
        for (uint32_t a = 0; a < mapper->n_zones; a++)
            for (uint32_t b = a + 1; b < mapper->n_zones && mapper->budget > 0; b++)
                improved |= try_exchange(mapper, ends[a], ends[b],
                                         MIN(ends[a + 1] - ends[a], ends[b + 1] - ends[b]));
    }
}

static void start_over(Mapper *mapper, RwCutter *cutter)
{
    uint32_t count = mapper->graph->ranks;
    for (uint32_t seat = 0; seat < count; seat++)
        mapper->ranks[seat] = seat;
    if (cutter != NULL)
        bisect(mapper, cutter, 0, count);
    for (uint32_t seat = 0; seat < count; seat++)
        mapper->seats[mapper->ranks[seat]] = seat;
}

double rw_mapping_choose(const Rw__RecordedTraffic *traffic, const RwSeat *seats,
                         const RwNetwork *network, uint32_t *ranks)
{
    uint32_t count = traffic->ranks;
    g_auto(RwGraph) graph = {0};
    rw_graph_init(&graph, traffic);
    g_autoptr(RwCutter) cutter = rw_cutter_new(&graph);
    g_autofree Address *addresses = g_new0(Address, count);
    g_autofree uint32_t *by_seat = g_new0(uint32_t, count);
    g_autofree uint32_t *by_rank = g_new0(uint32_t, count);
    g_autofree uint32_t *cache_starts = g_new0(uint32_t, count + 1);
    Mapper mapper = {&graph, addresses, by_seat, by_rank, cache_starts};
    read_seats(&mapper, seats, network);

    start_over(&mapper, NULL);
    memcpy(ranks, by_seat, count * sizeof *ranks);
    double in_order = total_cost(&mapper, traffic), least = in_order;
    int tries = CLAMP(TRYING_BUDGET / (int)(graph.starts[count] + 1), 1, MOST_TRIES);
    for (int try = 0; try <= tries; try++) {
        start_over(&mapper, try > 0 ? cutter : NULL);
        mapper.budget = SWAPPING_BUDGET / (tries + 1);
        exchange_zones(&mapper);
        swap_ranks(&mapper);
        double cost = total_cost(&mapper, traffic);
        if (cost < least * WORTH_MAPPING) {
            least = cost;
            memcpy(ranks, by_seat, count * sizeof *ranks);
        }
    }
    g_free(mapper.zone_distances);
    return in_order > 0 ? least / in_order : 1;
}
