#include "coordinator/core/place/nodes.h"

#include "coordinator/core/place/factors.h"
#include "coordinator/core/place/fewest.h"

/* The faster cores of a mixed job idle, when another job could have used them. */
static const double MIXING_COST = 1.1;
static const double NO_GPU_COST = 10;

enum {
    MOST_CLASSES = 8
};

typedef enum {
    ZONE,
    SWITCH,
    LEVELS
} Level;

/* What one site can do in one try. */
typedef struct {
    uint32_t group[LEVELS];
    uint32_t room;
} Offer;

typedef struct {
    const RwScene *scene;
    uint32_t ranks;
    Offer *offers; /* by site, like `bins` */
    RwBin *bins;
    GPtrArray *zones; /* their names, by group */
    uint32_t n_groups[LEVELS];
    RwCpuSet *cores, *part; /* scratch */
    RwNodeChoice *best;
} Chooser;

static uint32_t number_of(GHashTable *numbers, gconstpointer key)
{
    gpointer number;
    if (!g_hash_table_lookup_extended(numbers, key, NULL, &number)) {
        number = GUINT_TO_POINTER(g_hash_table_size(numbers));
        g_hash_table_insert(numbers, (gpointer)key, number);
    }
    return GPOINTER_TO_UINT(number);
}

/* Two zones may each have a switch of the same name, or of none. */
static void number_groups(Chooser *chooser)
{
    g_autoptr(GHashTable) zones = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) switches = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < chooser->scene->n_sites; i++) {
        const RwNode *node = chooser->scene->sites[i].node;
        uint32_t *group = chooser->offers[i].group;
        const RwNode *before = i > 0 ? chooser->scene->sites[i - 1].node : NULL;
        if (before != NULL && before->zone == node->zone &&
            before->network_switch == node->network_switch) {
            chooser->offers[i] = chooser->offers[i - 1];
            continue;
        }
        group[ZONE] = number_of(zones, node->zone);
        if (group[ZONE] == chooser->zones->len)
            g_ptr_array_add(chooser->zones, (gpointer)node->zone);
        size_t pair =
            (size_t)number_of(names, node->network_switch) * chooser->scene->n_sites + group[ZONE];
        group[SWITCH] = number_of(switches, GSIZE_TO_POINTER(pair));
    }
    chooser->n_groups[ZONE] = g_hash_table_size(zones);
    chooser->n_groups[SWITCH] = g_hash_table_size(switches);
}

/* The better of all ranks in one domain, and all domains in proportion to their free cores. Leaves
 * the band's cores in chooser->cores. */
static RwStrain estimate_strain(Chooser *chooser, const RwSite *site, RwBand band, uint32_t ranks)
{
    const RwMachine *machine = site->node->machine;
    RwTraits traits = rw_scene_traits(chooser->scene);
    double cores = (double)ranks * chooser->scene->request->cores_per_rank;
    rw_site_offer(site, band, chooser->cores);
    double fraction = cores / hwloc_bitmap_weight(chooser->cores);

    RwStrain even = RW_NO_STRAIN, best = {.contention = INFINITY};
    for (uint32_t domain = 0; domain < machine->n_domains; domain++) {
        hwloc_bitmap_and(chooser->part, chooser->cores, machine->domains[domain].cores);
        int free = hwloc_bitmap_weight(chooser->part);
        rw_strain_add(&even, &site->banks[domain], traits, free * fraction);
        if (free >= cores) {
            RwStrain single = RW_NO_STRAIN;
            rw_strain_add(&single, &site->banks[domain], traits, cores);
            best = rw_strain_cost(single) < rw_strain_cost(best) ? single : best;
        }
    }
    return rw_strain_cost(best) < rw_strain_cost(even) ? best : even;
}

/* Sets each offer's room. Fails if they do not add up to the job. */
static bool make_offers(Chooser *chooser, RwBand band, bool with_gpu_only)
{
    const RwScene *scene = chooser->scene;
    uint64_t total = 0;
    uint32_t room = 0;
    for (uint32_t i = 0; i < scene->n_sites; i++) {
        const RwSite *site = &scene->sites[i];
        if (!site->like_previous) {
            rw_site_offer(site, band, chooser->cores);
            room = hwloc_bitmap_weight(chooser->cores) / scene->request->cores_per_rank;
            room = with_gpu_only && site->lacks_gpu ? 0 : MIN(site->room, room);
        }
        total += chooser->offers[i].room = room;
    }
    return total >= chooser->ranks;
}

static void fill_bins(Chooser *chooser, RwBand band, uint32_t most_per_node)
{
    double strain = 0;
    for (uint32_t i = 0; i < chooser->scene->n_sites; i++) {
        const RwSite *site = &chooser->scene->sites[i];
        uint32_t room = MIN(chooser->offers[i].room, most_per_node);
        if (room > 0 && !site->like_previous)
            strain =
                rw_strain_penalty(estimate_strain(chooser, site, band, MIN(room, chooser->ranks)));
        chooser->bins[i] = (RwBin){room, .penalty = site->penalty + strain};
    }
}

static double zones_apart(uint32_t a, uint32_t b, const void *data)
{
    const Chooser *chooser = data;
    return rw_network_latency(chooser->scene->cluster->network, chooser->zones->pdata[a],
                              chooser->zones->pdata[b]);
}

/* Empties the bins of all nodes but those in the fewest zones or switches. A group is as good as
 * the best node in it, counting how many such nodes the job would need. */
static bool keep_fewest(Chooser *chooser, Level level)
{
    uint32_t count = chooser->n_groups[level];
    if (count == 1)
        return true;
    g_autofree RwBin *groups = g_new0(RwBin, count);
    for (uint32_t i = 0; i < chooser->scene->n_sites; i++) {
        const RwBin *bin = &chooser->bins[i];
        RwBin *group = &groups[chooser->offers[i].group[level]];
        if (bin->room == 0)
            continue;
        double penalty = bin->penalty + rw_distance_of_nodes((chooser->ranks - 1) / bin->room + 1);
        group->penalty = group->room > 0 ? MIN(group->penalty, penalty) : penalty;
        group->room += bin->room;
    }
    if (!rw_fewest(groups, count, chooser->ranks, level == ZONE ? zones_apart : NULL, chooser))
        return false;
    for (uint32_t i = 0; i < chooser->scene->n_sites; i++)
        if (groups[chooser->offers[i].group[level]].taken == 0)
            chooser->bins[i].room = 0;
    return true;
}

static bool take_nodes(Chooser *chooser)
{
    if (!keep_fewest(chooser, ZONE))
        return false;
    if (chooser->scene->request->layout != RW__REQUEST__LAYOUT__SPREAD)
        return keep_fewest(chooser, SWITCH) &&
               rw_fewest(chooser->bins, chooser->scene->n_sites, chooser->ranks, NULL, NULL);
    rw_deal_out(chooser->bins, chooser->scene->n_sites, chooser->ranks);
    return true;
}

static int by_group(gconstpointer a, gconstpointer b, gpointer data)
{
    const Offer *offers = data;
    const uint32_t *first = offers[((const RwPortion *)a)->site].group;
    const uint32_t *second = offers[((const RwPortion *)b)->site].group;
    Level level = first[ZONE] != second[ZONE] ? ZONE : SWITCH;
    return (int)first[level] - (int)second[level];
}

static GArray *list_portions(const Chooser *chooser)
{
    GArray *portions = g_array_new(FALSE, FALSE, sizeof(RwPortion));
    for (uint32_t i = 0; i < chooser->scene->n_sites; i++)
        if (chooser->bins[i].taken > 0)
            g_array_append_vals(portions, &(RwPortion){i, chooser->bins[i].taken}, 1);
    g_array_sort_with_data(portions, by_group, chooser->offers);
    return portions;
}

RwReach rw_nodes_reach(const GPtrArray *nodes, const RwNetwork *network)
{
    RwReach reach = {nodes->len};
    g_autofree const char **zones = g_new(const char *, nodes->len);
    const RwNode *last = NULL;
    RW_EACH (RwNode, node, nodes) {
        bool new_zone = last == NULL || node->zone != last->zone;
        reach.switches += new_zone || node->network_switch != last->network_switch;
        for (uint32_t i = 0; new_zone && i < reach.zones; i++)
            reach.milliseconds += rw_network_latency(network, zones[i], node->zone);
        if (new_zone)
            zones[reach.zones++] = node->zone;
        last = node;
    }
    if (reach.zones > 1)
        reach.milliseconds /= reach.zones * (reach.zones - 1) / 2.0;
    return reach;
}

static double distance_of(RwReach reach)
{
    return rw_distance_of_nodes(reach.nodes) *
           rw_distance_within((double)reach.switches / reach.zones) *
           (reach.zones > 1 ? rw_distance_of_zones(reach.milliseconds) : 1);
}

/* With the band's cores of the site in chooser->cores. */
static bool needs_busy_cores(Chooser *chooser, const RwSite *site, uint32_t ranks)
{
    if (site->busy == NULL)
        return false;
    hwloc_bitmap_andnot(chooser->part, chooser->cores, site->busy);
    return (uint32_t)hwloc_bitmap_weight(chooser->part) <
           ranks * chooser->scene->request->cores_per_rank;
}

static void score(Chooser *chooser, RwNodeChoice *choice)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_sized_new(choice->portions->len);
    double fastest = INFINITY, handicap = 1;
    for (guint i = 0; i < choice->portions->len; i++) {
        RwPortion portion = g_array_index(choice->portions, RwPortion, i);
        const RwSite *site = &chooser->scene->sites[portion.site];
        const RwMachine *machine = site->node->machine;
        g_ptr_array_add(nodes, (gpointer)site->node);
        rw_strain_merge(&choice->strain,
                        estimate_strain(chooser, site, choice->band, portion.ranks));
        for (uint32_t kind = 0; kind < machine->n_kinds; kind++) {
            if (hwloc_bitmap_intersects(chooser->cores, machine->kinds[kind].cores)) {
                choice->pace = MAX(choice->pace, site->pace[kind]);
                fastest = MIN(fastest, site->pace[kind]);
            }
        }
        if (needs_busy_cores(chooser, site, portion.ranks))
            handicap = MAX(handicap, RW_BUSY_CORE_PACE);
        if (site->lacks_gpu)
            handicap = NO_GPU_COST;
    }
    choice->distance = distance_of(rw_nodes_reach(nodes, chooser->scene->cluster->network));
    choice->cost = handicap * choice->pace * rw_strain_cost(choice->strain) * choice->distance *
                   (choice->pace > fastest * RW_SAME_PACE ? MIXING_COST : 1);
}

/* Keeps the try if it is the best so far. Returns the load that it puts on memory, or 0. */
static double try_density(Chooser *chooser, RwBand band, uint32_t most_per_node)
{
    fill_bins(chooser, band, most_per_node);
    if (!take_nodes(chooser))
        return 0;
    g_auto(RwNodeChoice) choice = {list_portions(chooser), band, most_per_node < UINT32_MAX,
                                   .strain = RW_NO_STRAIN};
    score(chooser, &choice);
    double load = choice.strain.load;
    if (choice.cost < chooser->best->cost * (1 - 1e-9)) {
        RwNodeChoice beaten = *chooser->best;
        *chooser->best = choice;
        choice = beaten;
    }
    return load;
}

/* How many of the largest nodes the job would fill. */
static uint32_t nodes_to_fill(const Chooser *chooser)
{
    uint32_t largest = 1;
    for (uint32_t i = 0; i < chooser->scene->n_sites; i++)
        if (chooser->offers[i].room > 0)
            largest = MAX(largest, chooser->scene->sites[i].node->capacity.cores /
                                       chooser->scene->request->cores_per_rank);
    return (chooser->ranks - 1) / largest + 1;
}

static void try_band(Chooser *chooser, RwBand band)
{
    if (!make_offers(chooser, band, true) &&
        (chooser->scene->request->near != RW__REQUEST__DEVICE__GPU ||
         !make_offers(chooser, band, false)))
        return;
    if (!rw_scene_wants_bandwidth(chooser->scene, try_density(chooser, band, UINT32_MAX)))
        return;
    uint32_t nodes = nodes_to_fill(chooser);
    if (nodes > 1)
        try_density(chooser, band, (chooser->ranks - 1) / nodes + 1);
    try_density(chooser, band, (chooser->ranks - 1) / (2 * nodes) + 1);
}

/* The least pace above `above`, or INFINITY. */
static double next_pace(const RwScene *scene, double above)
{
    double next = INFINITY;
    for (const RwSite *site = scene->sites; site < scene->sites + scene->n_sites; site++)
        for (uint32_t kind = 0; kind < site->node->machine->n_kinds; kind++)
            if (site->pace[kind] > above)
                next = MIN(next, site->pace[kind]);
    return next;
}

static void try_classes(Chooser *chooser, bool with_busy)
{
    const RwScene *scene = chooser->scene;
    double first = next_pace(scene, 0), last = first;
    for (const RwSite *site = scene->sites; site < scene->sites + scene->n_sites; site++)
        last = MAX(last, site->pace[0]);
    double width = MAX(RW_SAME_PACE, pow(last / first, 1.0 / MOST_CLASSES));

    double pace = first;
    while (pace * (with_busy ? RW_BUSY_CORE_PACE : 1) < chooser->best->cost) {
        try_band(chooser, (RwBand){pace, pace * width, with_busy});
        if (pace > first)
            try_band(chooser, (RwBand){first, pace * width, with_busy});
        pace = next_pace(scene, pace * width);
    }
}

bool rw_nodes_choose(RwNodeChoice *choice, const RwScene *scene, uint32_t ranks)
{
    *choice = (RwNodeChoice){.cost = INFINITY};
    if (scene->n_sites == 0)
        return false;
    g_autofree Offer *offers = g_new0(Offer, scene->n_sites);
    g_autofree RwBin *bins = g_new0(RwBin, scene->n_sites);
    g_autoptr(GPtrArray) zones = g_ptr_array_new();
    g_autoptr(RwCpuSet) cores = rw_cpuset_new();
    g_autoptr(RwCpuSet) part = rw_cpuset_new();
    Chooser chooser = {scene, ranks, offers, bins, zones, .cores = cores, part, choice};
    number_groups(&chooser);

    bool any_busy = false;
    for (uint32_t i = 0; i < scene->n_sites; i++)
        any_busy = any_busy || scene->sites[i].busy != NULL;
    try_classes(&chooser, false);
    if (any_busy)
        try_classes(&chooser, true);
    return choice->portions != NULL;
}

void rw_node_choice_clear(RwNodeChoice *choice)
{
    g_clear_pointer(&choice->portions, g_array_unref);
}
