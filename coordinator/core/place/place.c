#include "coordinator/core/place/place.h"

#include "common/error.h"
#include "common/traffic.h"
#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/place/cores.h"
#include "coordinator/core/place/factors.h"
#include "coordinator/core/place/mapping.h"
#include "coordinator/core/place/nodes.h"

static const double MAX_GBS_PER_RANK = 1e5;

enum {
    MANY_NODES = 1000,
    FEW_NODES = 8
};

bool rw_place_admit(Rw__Request *request, GError **error)
{
    if (!(request->bandwidth_per_rank >= 0 && request->bandwidth_per_rank <= MAX_GBS_PER_RANK))
        return rw_fail(error, RW_ERROR_INVALID, "bandwidth_per_rank: not between 0 and %g GB/s",
                       MAX_GBS_PER_RANK);
    if (request->huge_pages_per_rank >= RW_PLENTY)
        return rw_fail(error, RW_ERROR_INVALID, "huge_pages_per_rank: more than any machine has");
    if (request->traffic == NULL)
        return true;
    if (!rw_traffic_check(request->traffic, error))
        return rw_fail_within(error, "traffic: ");
    uint32_t ranks = request->traffic->ranks;
    if (request->max_ranks > 0 && (ranks < request->min_ranks || ranks > request->max_ranks))
        return rw_fail(error, RW_ERROR_INVALID, "traffic: the matrix is for %u rank%s, not for %u",
                       ranks, rw_plural(ranks),
                       CLAMP(ranks, request->min_ranks, request->max_ranks));
    if (request->max_ranks == 0 && request->min_ranks == 0)
        request->min_ranks = request->max_ranks = ranks;
    return true;
}

/* An allocation in the making. */
typedef struct {
    const RwScene *scene;
    const RwNodeChoice *choice;
    Rw__Allocation *allocation;
    GArray *seats; /* of RwSeat, in the order of the bindings */
    double pace;   /* of the slowest core so far */
    RwStrain strain;
    double within_nodes; /* the largest distance factor of a share */
    bool spread;
} Draft;

static Rw__Share *share_new(const Rw__Request *request, const RwNode *node, uint32_t ranks)
{
    RwRoom demand = rw_fit_demand(request, ranks);
    Rw__Share *share = RW_NEW(share);
    rw_set_string(&share->node, node->name);
    share->ranks = ranks;
    share->cores = (uint32_t)demand.cores;
    share->memory = (uint64_t)demand.memory;
    share->huge_pages = (uint64_t)demand.huge_pages;
    return share;
}

static void bind_rank(Draft *draft, const RwSite *site, Rw__Share *share, const RwCpuSet *cores)
{
    const RwMachine *machine = site->node->machine;
    Rw__Binding *binding = share->bindings[share->n_bindings++] = RW_NEW(binding);
    binding->rank = draft->seats->len;
    rw_set_string(&binding->node, share->node);
    rw_take_string(&binding->cpus, rw_machine_format_cpus(machine, cores));
    rw_take_string(&binding->mems, rw_machine_format_mems(machine, cores));
    rw_take_string(&binding->cores, rw_cpuset_format(cores));
    g_array_append_vals(draft->seats,
                        &(RwSeat){site->node, &machine->cores[hwloc_bitmap_first(cores)]}, 1);
    RW_EACH_BIT (core, cores) {
        /* Load that is only passing through says nothing about the rest of the run. */
        bool busy =
            site->node->crowded > 0 && site->busy != NULL && hwloc_bitmap_isset(site->busy, core);
        share->domain_cores[machine->cores[core].domain]++;
        draft->pace = MAX(draft->pace,
                          site->pace[machine->cores[core].kind] * (busy ? RW_BUSY_CORE_PACE : 1));
    }
}

/* How many of a machine's domains a share would fill. */
static double domains_to_fill(const RwMachine *machine, uint32_t cores)
{
    return ceil((double)cores * machine->n_domains / machine->n_cores);
}

static void score_share(Draft *draft, const RwSite *site, const Rw__Share *share)
{
    double domains = 0;
    for (size_t i = 0; i < share->n_domain_cores; i++) {
        rw_strain_add(&draft->strain, &site->banks[i], draft->scene->appetite.traits,
                      share->domain_cores[i]);
        domains += share->domain_cores[i] > 0;
    }
    draft->within_nodes =
        MAX(draft->within_nodes,
            rw_distance_within(domains / domains_to_fill(site->node->machine, share->cores)));
}

static void add_share(Draft *draft, RwPortion portion)
{
    const RwScene *scene = draft->scene;
    const RwSite *site = &scene->sites[portion.site];
    const RwMachine *machine = site->node->machine;
    g_autoptr(RwCpuSet) offered = rw_cores_offer(scene, site, draft->choice->band, portion.ranks);
    RwDivision division =
        rw_domains_divide(scene, site, offered, portion.ranks, draft->choice->portions->len > 1);
    bool spread = division.spread || draft->choice->thinned ||
                  scene->request->layout == RW__REQUEST__LAYOUT__SPREAD;
    g_autoptr(GPtrArray) seats = rw_cores_pick(scene, site, offered, &division, spread);
    g_free(division.cores);

    Rw__Share *share = share_new(scene->request, site->node, portion.ranks);
    share->confined = share->memory > 0 && scene->request->memory == 0 && division.fits_memory;
    share->bindings = g_new(Rw__Binding *, seats->len);
    share->domain_cores = g_new0(uint32_t, share->n_domain_cores = machine->n_domains);
    g_autoptr(RwCpuSet) picked = rw_cpuset_new();
    RW_EACH (RwCpuSet, cores, seats) {
        bind_rank(draft, site, share, cores);
        hwloc_bitmap_or(picked, picked, cores);
    }
    rw_take_string(&share->cpus, rw_machine_format_cpus(machine, picked));
    rw_take_string(&share->mems, rw_machine_format_mems(machine, picked));
    RW_APPEND(draft->allocation, shares, share);
    score_share(draft, site, share);
    draft->spread = draft->spread || spread;
}

static void map_ranks(Draft *draft, const Rw__RecordedTraffic *traffic)
{
    g_autofree uint32_t *ranks = g_new(uint32_t, traffic->ranks);
    draft->allocation->score->traffic_cost = rw_mapping_choose(
        traffic, (const RwSeat *)draft->seats->data, draft->scene->cluster->network, ranks);
    RW_EACH_FIELD (Rw__Share, share, draft->allocation, shares) {
        RW_EACH_FIELD (Rw__Binding, binding, share, bindings)
            binding->rank = ranks[binding->rank];
        qsort(share->bindings, share->n_bindings, sizeof *share->bindings, rw_binding_compare);
    }
}

/* The scaling curve already has the contention and distance of the job packed and alone, on nodes
 * like its first. A score has only what goes beyond them. */
typedef struct {
    double contention, distance;
} Baseline;

static Baseline baseline_of(const RwScene *scene, const RwNodeChoice *choice, uint32_t ranks)
{
    const RwSite *site = &scene->sites[g_array_index(choice->portions, RwPortion, 0).site];
    const RwMachine *machine = site->node->machine;
    uint32_t width = scene->request->cores_per_rank;
    double cores = MIN((double)ranks * width, site->banks->cores);
    RwTraits traits = scene->appetite.traits;
    return (Baseline){rw_contention(traits, cores * traits.gbs / site->banks->capacity,
                                    cores / site->banks->cores),
                      rw_distance_of_nodes((ranks - 1) / (machine->n_cores / width) + 1)};
}

static Rw__Score__Shape shape_of(const Draft *draft)
{
    if (!draft->spread)
        return RW__SCORE__SHAPE__PACKED;
    if (draft->scene->request->layout == RW__REQUEST__LAYOUT__SPREAD)
        return RW__SCORE__SHAPE__SPREAD_AS_ASKED;
    return draft->scene->appetite.on_trial ? RW__SCORE__SHAPE__SPREAD_ON_TRIAL
                                           : RW__SCORE__SHAPE__SPREAD_FOR_BANDWIDTH;
}

static void fill_allocation(Rw__Allocation *allocation, const RwScene *scene,
                            const RwNodeChoice *choice)
{
    g_autoptr(GArray) seats = g_array_sized_new(FALSE, FALSE, sizeof(RwSeat), allocation->ranks);
    Draft draft = {scene, choice, allocation, seats, .strain = RW_NO_STRAIN};
    for (guint i = 0; i < choice->portions->len; i++)
        add_share(&draft, g_array_index(choice->portions, RwPortion, i));

    Baseline baseline = baseline_of(scene, choice, allocation->ranks);
    Rw__Score *score = allocation->score = RW_NEW(score);
    score->pace = draft.pace;
    score->contention = draft.strain.contention / baseline.contention;
    score->distance = choice->distance * draft.within_nodes / baseline.distance;
    score->shape = shape_of(&draft);
    allocation->slowdown = score->pace * score->contention * score->distance;
    allocation->time_limit *= MAX(allocation->slowdown, 1);

    const Rw__RecordedTraffic *traffic =
        rw_habits_traffic(scene->cluster->model, scene->request, allocation->ranks);
    if (traffic != NULL)
        map_ranks(&draft, traffic);
}

Rw__Allocation *rw_place(const RwJob *job, uint32_t ranks, const RwCluster *cluster,
                         const uint32_t *rooms)
{
    const Rw__Request *request = rw_job_request(job);
    rw_auto Rw__Allocation *allocation = RW_NEW(allocation);
    allocation->number = job->record->attempt + 1;
    allocation->ranks = ranks;
    allocation->time_limit = rw_job_time_limit(job, ranks);
    if (rw_cluster_is_pool(cluster)) {
        RW_APPEND(allocation, shares, share_new(request, cluster->nodes->pdata[0], ranks));
        return g_steal_pointer(&allocation);
    }

    g_auto(RwScene) scene = {0};
    g_auto(RwNodeChoice) choice = {0};
    rw_scene_init(&scene, request, ranks, cluster, rooms);
    if (!rw_nodes_choose(&choice, &scene, ranks))
        g_return_val_if_reached(NULL);
    fill_allocation(allocation, &scene, &choice);
    return g_steal_pointer(&allocation);
}

/* Whether all its cores are equally fast and equally near. */
static bool is_uniform(const RwScene *scene)
{
    for (const RwSite *site = scene->sites; site < scene->sites + scene->n_sites; site++)
        if (site->pace[0] > RW_SAME_PACE || site->node->zone != scene->sites->node->zone)
            return false;
    return true;
}

/* Among many nodes, every size finds about as much bandwidth, and once a size has room on fast
 * cores in one zone, so have all smaller ones. */
void rw_place_adjust(const RwJob *job, const RwCluster *cluster, const uint32_t *rooms,
                     Rw__Decision__Option *options, size_t count)
{
    g_auto(RwScene) scene = {0};
    rw_scene_init(&scene, rw_job_request(job), options[count - 1].ranks, cluster, rooms);
    scene.appetite.on_trial = false;
    bool by_bandwidth = scene.appetite.known && scene.n_sites <= FEW_NODES;
    if (!by_bandwidth && is_uniform(&scene))
        return;
    /* On a large cluster each try takes milliseconds, so most sizes go by the next larger one. */
    size_t stride = cluster->nodes->len > MANY_NODES ? 3 : 1;
    double slowdown = 1;
    for (size_t step = 0; count-- > 0; step++) {
        g_auto(RwNodeChoice) choice = {0};
        if (step % stride != 0) {
            options[count].run_seconds *= slowdown;
            continue;
        }
        if (!rw_nodes_choose(&choice, &scene, options[count].ranks))
            continue;
        Baseline baseline = baseline_of(&scene, &choice, options[count].ranks);
        slowdown = choice.pace * choice.distance / baseline.distance;
        if (by_bandwidth)
            slowdown *= choice.strain.contention / baseline.contention;
        else if (slowdown < RW_SAME_PACE)
            return;
        options[count].run_seconds *= slowdown;
    }
}

/* A job that would fit only at a smaller size gives no cost: its size is the pass's to choose. */
static double cost_of_starting(const RwJob *job, const RwCluster *cluster)
{
    const Rw__Request *request = rw_job_request(job);
    g_autofree uint32_t *rooms = g_new0(uint32_t, cluster->nodes->len);
    RW_EACH (RwNode, node, cluster->nodes)
        rooms[node->index] = rw_node_is_open(node) ? rw_fit_ranks(request, node, node->free) : 0;
    g_auto(RwScene) scene = {0};
    g_auto(RwNodeChoice) choice = {0};
    rw_scene_init(&scene, request, request->preferred_ranks, cluster, rooms);
    scene.appetite.on_trial = false;
    if (!rw_nodes_choose(&choice, &scene, request->preferred_ranks))
        return INFINITY;
    return rw_strain_cost(choice.strain) /
           baseline_of(&scene, &choice, request->preferred_ranks).contention;
}

/* The job that fits in best with those that run, if it is clearly better than the first. */
static size_t choose_complement(RwJob *const *jobs, size_t count, const RwCluster *cluster)
{
    static const double CLEARLY = 0.95;
    size_t best = 0;
    double least = cost_of_starting(jobs[0], cluster) * CLEARLY;
    for (size_t i = 1; i < count && isfinite(least); i++) {
        double cost = cost_of_starting(jobs[i], cluster);
        best = cost < least ? i : best;
        least = MIN(least, cost);
    }
    return best;
}

/* When all can start, the hungriest goes first: each takes the best place that is left, and so the
 * lightest end up beside the hungriest. */
size_t rw_place_choose(RwJob *const *jobs, size_t count, const RwCluster *cluster)
{
    size_t hungriest = 0;
    double most = 0;
    int64_t wanted = 0;
    bool any_known = false;
    for (size_t i = 0; i < count; i++) {
        const Rw__Request *request = rw_job_request(jobs[i]);
        RwAppetite appetite = rw_habits_appetite(cluster->model, request);
        any_known = any_known || appetite.known;
        wanted += rw_fit_demand(request, request->preferred_ranks).cores;
        hungriest = appetite.traits.gbs > most ? i : hungriest;
        most = MAX(most, appetite.traits.gbs);
    }
    if (count < 2 || !any_known)
        return 0;
    return wanted <= rw_cluster_free_cores(cluster) ? hungriest
                                                    : choose_complement(jobs, count, cluster);
}
