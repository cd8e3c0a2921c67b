#include "coordinator/core/place/domains.h"

#include "coordinator/core/place/factors.h"
#include "coordinator/core/place/fewest.h"

static const double FAR_FROM_CARD = 0.01, EACH_CACHE = 0.002, EACH_HOP = 0.02;
/* For cores that have no memory of their own. */
static const double BORROWED_MEMORY = 0.05;

/* The conditions on a division. They are given up one by one, from the top, until one fits. */
enum {
    WHOLE_RANKS = 1 << 0,
    HUGE_PAGES = 1 << 1,
    NEAR_DEVICE = 1 << 2,
    LOCAL_MEMORY = 1 << 3,
    RANK_PER_GPU = 1 << 4,
    EVERY_CONDITION = (1 << 5) - 1,
};

typedef struct {
    const RwScene *scene;
    const RwSite *site;
    const RwMachine *machine;
    const RwCpuSet *offered;
    uint32_t ranks;
    bool among_nodes;
    uint32_t unit;   /* cores that go together: a rank's, or 1 */
    uint32_t wanted; /* units */
    RwBin *bins;     /* by domain, in units */
} Divider;

static uint32_t room_near_device(const Divider *divider, const RwDomain *domain, int conditions)
{
    if (divider->scene->request->near == RW__REQUEST__DEVICE__NETWORK)
        return domain->cards > 0 ? UINT32_MAX : 0;
    if (divider->scene->request->near != RW__REQUEST__DEVICE__GPU)
        return UINT32_MAX;
    if (domain->gpus == 0 || !(conditions & RANK_PER_GPU))
        return domain->gpus > 0 ? UINT32_MAX : 0;
    uint32_t gpus = 0;
    for (uint32_t i = 0; i < divider->machine->n_domains; i++)
        gpus += divider->machine->domains[i].gpus;
    return domain->gpus * ((divider->ranks - 1) / MAX(gpus, 1) + 1);
}

static uint32_t room_in(const Divider *divider, uint32_t domain, uint32_t cores, int conditions)
{
    const Rw__Request *request = divider->scene->request;
    uint64_t room = cores / divider->unit;
    if (conditions & HUGE_PAGES && request->huge_pages_per_rank > 0)
        room = MIN(room,
                   MAX(divider->site->banks[domain].huge_pages, 0) / request->huge_pages_per_rank);
    if (conditions & LOCAL_MEMORY && request->memory_per_rank > 0)
        room =
            MIN(room, rw_node_local_memory(divider->site->node, domain) / request->memory_per_rank);
    if (conditions & NEAR_DEVICE)
        room = MIN(room, room_near_device(divider, &divider->machine->domains[domain], conditions));
    return (uint32_t)room;
}

/* At least how many caches `wanted` of these cores lie in. */
static uint32_t caches_needed(const RwMachine *machine, const RwCpuSet *cores, uint32_t wanted)
{
    uint32_t cache = 0, run = 0, longest = 1;
    RW_EACH_BIT (core, cores) {
        run = machine->cores[core].cache == cache ? run + 1 : 1;
        cache = machine->cores[core].cache;
        longest = MAX(longest, run);
    }
    return (wanted + longest - 1) / longest;
}

static RwBin bin_of(const Divider *divider, uint32_t domain, int conditions)
{
    const RwDomain *shape = &divider->machine->domains[domain];
    g_autoptr(RwCpuSet) cores = rw_cpuset_new();
    hwloc_bitmap_and(cores, divider->offered, shape->cores);
    uint32_t room = room_in(divider, domain, hwloc_bitmap_weight(cores), conditions);
    uint32_t used = MIN(room, divider->wanted) * divider->unit;

    RwStrain strain = RW_NO_STRAIN;
    rw_strain_add(&strain, &divider->site->banks[domain], rw_scene_traits(divider->scene), used);
    /* Only where one domain will do is it known how much of it the job takes. */
    uint32_t caches = room >= divider->wanted ? caches_needed(divider->machine, cores, used) : 0;
    return (RwBin){room,
                   .penalty = rw_strain_penalty(strain) + EACH_CACHE * caches +
                              (hwloc_bitmap_weight(shape->mems) > 1 ? BORROWED_MEMORY : 0) +
                              (divider->among_nodes && shape->cards == 0 ? FAR_FROM_CARD : 0)};
}

static double domains_apart(uint32_t a, uint32_t b, const void *data)
{
    const RwMachine *machine = data;
    return EACH_HOP * (machine->distances[a * machine->n_domains + b] - 1);
}

static bool pack(Divider *divider, int conditions)
{
    uint32_t cores_per_rank = divider->scene->request->cores_per_rank;
    divider->unit = conditions & WHOLE_RANKS ? cores_per_rank : 1;
    divider->wanted = divider->ranks * cores_per_rank / divider->unit;
    for (uint32_t domain = 0; domain < divider->machine->n_domains; domain++)
        divider->bins[domain] = bin_of(divider, domain, conditions);
    return rw_fewest(divider->bins, divider->machine->n_domains, divider->wanted, domains_apart,
                     divider->machine);
}

/* Returns the conditions that could be met. One that can never be met costs no other. */
static int pack_somehow(Divider *divider)
{
    if (pack(divider, EVERY_CONDITION))
        return EVERY_CONDITION;
    int met = 0;
    for (int condition = WHOLE_RANKS; condition < EVERY_CONDITION; condition <<= 1)
        if ((met & WHOLE_RANKS || condition == WHOLE_RANKS) && pack(divider, met | condition))
            met |= condition;
    pack(divider, met);
    return met;
}

static RwStrain strain_of(const Divider *divider, const RwBin *bins, uint32_t *domains)
{
    RwStrain strain = RW_NO_STRAIN;
    *domains = 0;
    for (uint32_t i = 0; i < divider->machine->n_domains; i++) {
        rw_strain_add(&strain, &divider->site->banks[i], rw_scene_traits(divider->scene),
                      bins[i].taken * divider->unit);
        *domains += bins[i].taken > 0;
    }
    return strain;
}

static double cost_of(const Divider *divider, const RwBin *bins)
{
    uint32_t domains;
    double cost = rw_strain_cost(strain_of(divider, bins, &domains));
    return cost * rw_distance_within(domains);
}

/* What one more unit would bring a domain to. A spread that was asked for is simply even. */
static double level_with_more(const Divider *divider, const RwBin *bins, uint32_t domain)
{
    const RwBank *bank = &divider->site->banks[domain];
    double cores = (bins[domain].taken + 1) * divider->unit;
    double load =
        (bank->others + bank->own + cores * rw_scene_traits(divider->scene).gbs) / bank->capacity;
    return divider->scene->request->layout == RW__REQUEST__LAYOUT__SPREAD ? cores + load / 1e3
                                                                          : load;
}

/* Gives each unit to the least loaded domain, opening no more than `most`. */
static bool pour(const Divider *divider, RwBin *bins, uint32_t most)
{
    uint32_t count = divider->machine->n_domains, open = 0;
    for (uint32_t i = 0; i < count; i++)
        bins[i] = (RwBin){divider->bins[i].room};
    for (uint32_t left = divider->wanted; left > 0; left--) {
        RwBin *lowest = NULL;
        double least = INFINITY;
        for (uint32_t i = 0; i < count; i++) {
            if (bins[i].taken == bins[i].room || (bins[i].taken == 0 && open == most))
                continue;
            double level = level_with_more(divider, bins, i);
            if (level < least) {
                least = level;
                lowest = &bins[i];
            }
        }
        if (lowest == NULL)
            return false;
        open += lowest->taken++ == 0;
    }
    return true;
}

/* Replaces the packed division by the best that is spread, if that is better. */
static void spread_for_bandwidth(Divider *divider)
{
    uint32_t count = divider->machine->n_domains;
    g_autofree RwBin *bins = g_new(RwBin, count);
    double least = cost_of(divider, divider->bins);
    for (uint32_t most = 1; most <= MIN(count, divider->wanted); most++) {
        if (pour(divider, bins, most) && cost_of(divider, bins) < least * (1 - 1e-9)) {
            least = cost_of(divider, bins);
            memcpy(divider->bins, bins, count * sizeof *bins);
        }
    }
}

RwDivision rw_domains_divide(const RwScene *scene, const RwSite *site, const RwCpuSet *offered,
                             uint32_t ranks, bool among_nodes)
{
    const RwMachine *machine = site->node->machine;
    g_autofree RwBin *bins = g_new0(RwBin, machine->n_domains);
    Divider divider = {scene, site, machine, offered, ranks, among_nodes, .bins = bins};
    int met = pack_somehow(&divider);
    uint32_t packed, domains;
    double load = strain_of(&divider, bins, &packed).load;

    if (met & WHOLE_RANKS && scene->request->layout == RW__REQUEST__LAYOUT__SPREAD)
        pour(&divider, bins, machine->n_domains);
    else if (met & WHOLE_RANKS && rw_scene_wants_bandwidth(scene, load))
        spread_for_bandwidth(&divider);

    RwDivision division = {g_new(uint32_t, machine->n_domains), met & WHOLE_RANKS,
                           met & LOCAL_MEMORY};
    division.strain = strain_of(&divider, bins, &domains);
    division.spread = domains > packed;
    for (uint32_t i = 0; i < machine->n_domains; i++)
        division.cores[i] = bins[i].taken * divider.unit;
    return division;
}
