#include "coordinator/core/place/shortlist.h"

enum {
    LEAST_NODES = 6, /* of each kind */
    SLACK = 2,       /* times the job's ranks, so that it can be spread for bandwidth */
};

/* The nodes of one kind and zone under one switch. */
typedef struct {
    const RwNode *first;
    uint64_t room;
    uint32_t nodes;
    uint32_t turn; /* from 1 among all that are kept; else 0 */
} Rack;

typedef struct {
    const RwNode *node;
    const Rack *rack;
    uint32_t quiet; /* its room, less the cores that others keep busy */
} Candidate;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static bool are_of_a_kind(const RwNode *a, const RwNode *b)
{
    return a->machine == b->machine && a->zone == b->zone;
}

static guint hash_rack(gconstpointer key)
{
    const RwNode *node = key;
    return g_direct_hash(node->machine) ^ 31 * g_direct_hash(node->zone) ^
           961 * g_direct_hash(node->network_switch);
}

static gboolean share_a_rack(gconstpointer a, gconstpointer b)
{
    return are_of_a_kind(a, b) &&
           ((const RwNode *)a)->network_switch == ((const RwNode *)b)->network_switch;
}

/* The tightest that holds the job goes first, and of those that do not, the largest. */
static int by_fit(uint64_t a, uint64_t b, uint32_t ranks)
{
    return a >= ranks && b >= ranks ? COMPARE(a, b) : COMPARE(b, a);
}

static int by_rack(gconstpointer a, gconstpointer b, gpointer ranks)
{
    const Rack *first = *(Rack *const *)a, *second = *(Rack *const *)b;
    return COMPARE((uintptr_t)first->first->machine, (uintptr_t)second->first->machine)
               ?: COMPARE((uintptr_t)first->first->zone, (uintptr_t)second->first->zone)
               ?: by_fit(first->room, second->room, *(uint32_t *)ranks)
               ?: COMPARE(first->first->index, second->first->index);
}

static int by_candidate(gconstpointer a, gconstpointer b, gpointer ranks)
{
    const Candidate *first = a, *second = b;
    return COMPARE(first->rack->turn, second->rack->turn)
               ?: by_fit(first->quiet, second->quiet, *(uint32_t *)ranks);
}

/* What has been kept of the kind that a walk in order of kinds has come to. */
typedef struct {
    const RwNode *kind;
    uint64_t room, nodes;
} Tally;

static bool keep(Tally *tally, const RwNode *node, uint64_t room, uint32_t nodes, uint32_t ranks)
{
    if (tally->kind == NULL || !are_of_a_kind(tally->kind, node))
        *tally = (Tally){node};
    if (tally->room >= (uint64_t)SLACK * ranks && tally->nodes >= LEAST_NODES)
        return false;
    tally->room += room;
    tally->nodes += nodes;
    return true;
}

static GArray *list_candidates(const RwCluster *cluster, const Rw__Request *request,
                               const uint32_t *rooms, GPtrArray *racks)
{
    g_autoptr(GHashTable) by_node = g_hash_table_new(hash_rack, share_a_rack);
    GArray *candidates = g_array_sized_new(FALSE, FALSE, sizeof(Candidate), cluster->nodes->len);
    for (guint i = 0; i < cluster->nodes->len; i++) {
        const RwNode *node = cluster->nodes->pdata[i];
        if (rooms[i] == 0)
            continue;
        Rack *rack = g_hash_table_lookup(by_node, node);
        if (rack == NULL) {
            g_ptr_array_add(racks, rack = g_memdup2(&(Rack){node}, sizeof *rack));
            g_hash_table_insert(by_node, (gpointer)node, rack);
        }
        uint32_t quiet = rooms[i] - MIN(rooms[i], node->crowded / request->cores_per_rank);
        rack->room += quiet;
        rack->nodes++;
        g_array_append_vals(candidates, &(Candidate){node, rack, quiet}, 1);
    }
    return candidates;
}

static void keep_racks(GPtrArray *racks, GArray *candidates, uint32_t ranks)
{
    Tally tally = {0};
    guint turns = 0, kept = 0;
    g_ptr_array_sort_with_data(racks, by_rack, &ranks);
    RW_EACH (Rack, rack, racks)
        rack->turn = keep(&tally, rack->first, rack->room, rack->nodes, ranks) ? ++turns : 0;
    for (guint i = 0; i < candidates->len; i++)
        if (g_array_index(candidates, Candidate, i).rack->turn > 0)
            g_array_index(candidates, Candidate, kept++) = g_array_index(candidates, Candidate, i);
    g_array_set_size(candidates, kept);
}

/* A node that holds nothing is kept too, if its rack has one: tight ones may lack bandwidth. */
void rw_shortlist(const RwCluster *cluster, const Rw__Request *request, uint32_t ranks,
                  uint32_t *rooms)
{
    if (cluster->nodes->len <= RW_FEW_SITES || request->layout == RW__REQUEST__LAYOUT__SPREAD)
        return;
    g_autoptr(GPtrArray) racks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) candidates = list_candidates(cluster, request, rooms, racks);
    if (candidates->len <= RW_FEW_SITES)
        return;
    keep_racks(racks, candidates, ranks);
    g_array_sort_with_data(candidates, by_candidate, &ranks);

    g_autofree uint32_t *all = g_memdup2(rooms, cluster->nodes->len * sizeof *rooms);
    memset(rooms, 0, cluster->nodes->len * sizeof *rooms);
    Tally tally = {0};
    const Rack *with_idle = NULL;
    for (guint i = 0; i < candidates->len; i++) {
        const Candidate *one = &g_array_index(candidates, Candidate, i);
        bool first_idle = one->node->jobs->len == 0 && one->rack != with_idle;
        with_idle = first_idle ? one->rack : with_idle;
        if (keep(&tally, one->node, one->quiet, 1, ranks) || first_idle)
            rooms[one->node->index] = all[one->node->index];
    }
}
