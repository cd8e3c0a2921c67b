#include "coordinator/core/place/fewest.h"

#include <math.h>

/* Too little to outweigh any penalty. */
static const double COST_OF_ROOM = 1e-8;

enum {
    /* Enough to be exact among 20 bins. Beyond that, the best found so far stands. */
    SEARCH_STEPS = 400000
};

typedef struct {
    uint32_t index, room;
    double cost;
    bool chosen;
} Entry;

static int by_cost(const void *a, const void *b)
{
    const Entry *first = a, *second = b;
    if (first->cost != second->cost)
        return first->cost < second->cost ? -1 : 1;
    return first->index < second->index ? -1 : 1;
}

static int by_room(const void *a, const void *b)
{
    const Entry *first = a, *second = b;
    return first->room != second->room ? (first->room > second->room ? -1 : 1) : by_cost(a, b);
}

/* The dearest of the chosen entries that `offer` could replace with gain, or NULL. */
static Entry *find_replaceable(Entry *chosen, uint32_t size, const Entry *offer, uint64_t slack)
{
    Entry *dearest = NULL;
    for (Entry *entry = chosen; entry < chosen + size; entry++)
        if (entry->cost > offer->cost && entry->room <= offer->room + slack &&
            (dearest == NULL || by_cost(entry, dearest) > 0))
            dearest = entry;
    return dearest;
}

/* The first `size` entries hold `slack` more than is wanted. Trades that for cheaper ones. */
static void trade_down(Entry *entries, uint32_t count, uint32_t size, uint64_t slack)
{
    double ceiling = 0;
    for (uint32_t i = 0; i < size; i++)
        ceiling = MAX(ceiling, entries[i].cost);
    uint32_t end = size;
    for (uint32_t i = size; i < count; i++) {
        if (entries[i].cost < ceiling && entries[i].room + slack >= entries[size - 1].room) {
            Entry offer = entries[i];
            entries[i] = entries[end];
            entries[end++] = offer;
        }
    }
    qsort(entries + size, end - size, sizeof *entries, by_cost);

    for (Entry *offer = entries + size; offer < entries + end; offer++) {
        Entry *replaced = find_replaceable(entries, size, offer, slack);
        if (replaced != NULL) {
            Entry out = *replaced;
            slack = slack + offer->room - out.room;
            *replaced = *offer;
            *offer = out;
        }
    }
}

/* Branch and bound over the sets of one size, among entries in falling order of room. */
typedef struct {
    const Entry *entries;
    uint32_t count, size;
    uint64_t *room_before; /* running sums */
    double *apart;         /* by pair of entries */
    double cheapest;       /* of any entry */
    uint32_t *path, *best;
    double best_cost;
    int64_t steps;
} Search;

static double cost_of_adding(const Search *search, uint32_t depth, uint32_t next)
{
    double cost = search->entries[next].cost;
    for (uint32_t i = 0; i < depth; i++)
        cost += search->apart[(size_t)next * search->count + search->path[i]];
    return cost;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the set is large */
static void descend(Search *search, uint32_t depth, uint32_t from, int64_t missing, double cost)
{
    uint32_t left = search->size - depth;
    if (cost + left * search->cheapest >= search->best_cost - COST_OF_ROOM / 2)
        return;
    if (left == 0) {
        search->best_cost = cost;
        memcpy(search->best, search->path, search->size * sizeof *search->path);
        return;
    }
    for (uint32_t next = from; next + left <= search->count; next++) {
        if ((int64_t)(search->room_before[next + left] - search->room_before[next]) < missing)
            return;
        /* Each first member gets its share of the steps, and what those before it left over. */
        if (depth == 0)
            search->steps = MAX(search->steps, 0) + SEARCH_STEPS / (next + 2) / (next + 1) + 2000;
        else if (search->steps-- <= 0)
            return;
        search->path[depth] = next;
        descend(search, depth + 1, next + 1, missing - search->entries[next].room,
                cost + cost_of_adding(search, depth, next));
    }
}

/* Improves on the chosen entries, now that pairs count too. */
static void choose_nearest(Entry *entries, uint32_t count, uint32_t size, uint32_t wanted,
                           RwApartFunc apart, const void *data)
{
    g_autofree uint64_t *room_before = g_new0(uint64_t, count + 1);
    g_autofree double *pairs = g_new(double, (size_t)count *count);
    g_autofree uint32_t *path = g_new0(uint32_t, size);
    g_autofree uint32_t *best = g_new0(uint32_t, size);
    Search search = {entries, count, size, room_before, pairs, INFINITY, path, best};

    for (uint32_t a = 0, depth = 0; a < count; a++) {
        room_before[a + 1] = room_before[a] + entries[a].room;
        search.cheapest = MIN(search.cheapest, entries[a].cost);
        for (uint32_t b = 0; b < a; b++)
            pairs[(size_t)a * count + b] = apart(entries[a].index, entries[b].index, data);
        if (entries[a].chosen) {
            search.best_cost += cost_of_adding(&search, depth, a);
            path[depth] = best[depth] = a;
            depth++;
        }
        entries[a].chosen = false;
    }
    descend(&search, 0, 0, wanted, 0);
    for (uint32_t i = 0; i < size; i++)
        entries[best[i]].chosen = true;
}

/* The usual case, which needs no sorting. */
static bool take_one(RwBin *bins, const Entry *entries, uint32_t count, uint32_t wanted)
{
    const Entry *best = NULL;
    for (const Entry *entry = entries; entry < entries + count; entry++)
        if (entry->room >= wanted && (best == NULL || entry->cost < best->cost))
            best = entry;
    if (best != NULL)
        bins[best->index].taken = wanted;
    return best != NULL;
}

bool rw_fewest(RwBin *bins, uint32_t count, uint32_t wanted, RwApartFunc apart, const void *data)
{
    g_autofree Entry *entries = g_new(Entry, count + 1);
    uint32_t usable = 0, size = 0;
    uint64_t held = 0;
    for (uint32_t i = 0; i < count; i++) {
        bins[i].taken = 0;
        if (bins[i].room > 0)
            entries[usable++] =
                (Entry){i, bins[i].room, bins[i].penalty + COST_OF_ROOM * bins[i].room};
    }
    if (take_one(bins, entries, usable, wanted))
        return true;
    qsort(entries, usable, sizeof *entries, by_room);
    while (held < wanted && size < usable)
        held += entries[size++].room;
    if (held < wanted || size == 0)
        return false;

    trade_down(entries, usable, size, held - wanted);
    for (uint32_t i = 0; i < size; i++)
        entries[i].chosen = true;
    bool search = apart != NULL && size > 1 && size < usable;
    qsort(entries, search ? usable : size, sizeof *entries, by_room);
    if (search)
        choose_nearest(entries, usable, size, wanted, apart, data);

    for (const Entry *entry = entries; wanted > 0; entry++)
        if (entry->chosen)
            wanted -= bins[entry->index].taken = MIN(entry->room, wanted);
    return true;
}

void rw_deal_out(RwBin *bins, uint32_t count, uint32_t wanted)
{
    g_autofree Entry *entries = g_new(Entry, count);
    for (uint32_t i = 0; i < count; i++) {
        bins[i].taken = 0;
        entries[i] = (Entry){i, bins[i].room, bins[i].penalty};
    }
    qsort(entries, count, sizeof *entries, by_cost);
    for (uint32_t i = 0; wanted > 0; i = (i + 1) % count) {
        RwBin *bin = &bins[entries[i].index];
        if (bin->taken < bin->room) {
            bin->taken++;
            wanted--;
        }
    }
}
