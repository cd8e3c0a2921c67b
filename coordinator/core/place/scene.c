#include "coordinator/core/place/scene.h"

#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/place/factors.h"
#include "coordinator/core/place/gauges.h"
#include "coordinator/core/place/shortlist.h"

static const double TRIAL_GBS = 8;
/* For a node on which other programs use every core. They compete for caches and for power. */
static const double TENANT_PENALTY = 0.04;
static const double CACHE_PENALTY = 0.005, SMT_PENALTY = 0.0005;

/* Of a large cluster, the nodes with room and a sample of the others will do. */
static double top_speed(const RwCluster *cluster, const uint32_t *rooms)
{
    guint stride = cluster->nodes->len / RW_FEW_SITES + 1;
    double top = 0;
    for (guint i = 0; i < cluster->nodes->len; i++) {
        const RwNode *node = cluster->nodes->pdata[i];
        for (uint32_t kind = 0; (rooms[i] > 0 || i % stride == 0) && kind < node->machine->n_kinds;
             kind++)
            top = MAX(top, rw_gauge_speed(node, kind));
    }
    return top;
}

/* A node that has not been calibrated is taken to be as fast as any. */
static void read_pace(RwSite *site, double top)
{
    const RwMachine *machine = site->node->machine;
    for (uint32_t kind = 0; kind < machine->n_kinds; kind++) {
        double speed = rw_gauge_speed(site->node, kind);
        site->pace[kind] = speed > 0 ? top / speed : 1 / machine->kinds[kind].speed;
    }
}

static void read_busy(RwSite *site)
{
    const RwNode *node = site->node;
    for (int core = 0; node->sample != NULL && core < (int)node->sample->n_cores; core++) {
        if (rw_node_core_is_busy(node, core) && hwloc_bitmap_isset(site->free, core)) {
            site->busy = site->busy ?: rw_cpuset_new();
            hwloc_bitmap_set(site->busy, core);
        }
    }
}

static double penalty_of(const RwSite *site)
{
    const RwMachine *machine = site->node->machine;
    double cores = machine->n_cores;
    double taken = cores - (double)site->node->capacity.cores +
                   (site->busy != NULL ? hwloc_bitmap_weight(site->busy) : 0);
    double cache_megabytes = (double)machine->cache_bytes / cores / (1 << 20);
    return TENANT_PENALTY * taken / cores + CACHE_PENALTY / (1 + cache_megabytes) +
           SMT_PENALTY / MAX(site->node->threads_per_core, 1);
}

static void add_tenant(RwSite *site, const Rw__Share *share, RwTraits traits)
{
    for (uint32_t domain = 0; domain < site->node->machine->n_domains; domain++) {
        RwBank *bank = &site->banks[domain];
        uint32_t cores = rw_share_cores_in(share, domain);
        bank->own += cores * traits.gbs;
        bank->sensitivity += cores * traits.sensitivity;
        bank->own_cores += cores;
        bank->huge_pages -= (int64_t)(share->huge_pages / MAX(share->cores, 1) * cores);
    }
}

static void read_banks(RwSite *site, const RwModel *model, bool as_if_idle)
{
    const RwNode *node = site->node;
    const RwDomain *domains = node->machine->domains;
    for (uint32_t i = 0; i < node->machine->n_domains; i++)
        site->banks[i] = (RwBank){.capacity = rw_gauge_bandwidth(node, i),
                                  .others = rw_gauge_bandwidth_used(node, i).others,
                                  .cores = domains[i].n_cores,
                                  .huge_pages = (int64_t)domains[i].huge_pages};
    if (as_if_idle)
        return;
    RW_EACH (RwJob, job, node->jobs)
        add_tenant(site, rw_node_share_of(node, job),
                   rw_habits_appetite(model, rw_job_request(job)).traits);
    /* Counters see what a job gets, and the model what it wants. The larger is nearer the truth. */
    for (uint32_t i = 0; i < node->machine->n_domains; i++)
        if (site->banks[i].own_cores > 0)
            site->banks[i].own = MAX(site->banks[i].own, rw_gauge_bandwidth_used(node, i).own);
}

static bool are_twins(const RwSite *a, const RwSite *b)
{
    const RwMachine *machine = a->node->machine;
    bool same = machine == b->node->machine && a->room == b->room && a->busy == b->busy &&
                hwloc_bitmap_isequal(a->free, b->free);
    for (uint32_t i = 0; same && i < machine->n_kinds; i++)
        same = a->pace[i] == b->pace[i];
    for (uint32_t i = 0; same && i < machine->n_domains; i++)
        same = a->banks[i].capacity == b->banks[i].capacity &&
               a->banks[i].others == b->banks[i].others && a->banks[i].own_cores == 0 &&
               b->banks[i].own_cores == 0;
    return same;
}

static bool has_gpu(const RwMachine *machine)
{
    for (uint32_t i = 0; i < machine->n_domains; i++)
        if (machine->domains[i].gpus > 0)
            return true;
    return false;
}

static uint32_t *list_rooms(const Rw__Request *request, uint32_t ranks, const RwCluster *cluster,
                            const uint32_t *given)
{
    uint32_t *rooms = g_new(uint32_t, cluster->nodes->len);
    for (guint i = 0; i < cluster->nodes->len; i++) {
        const RwNode *node = cluster->nodes->pdata[i];
        rooms[i] = given != NULL ? given[i] : rw_fit_ranks(request, node, node->capacity);
    }
    rw_shortlist(cluster, request, ranks, rooms);
    return rooms;
}

static void make_room_for_sites(RwScene *scene, const uint32_t *rooms)
{
    size_t n_sites = 0, n_banks = 0;
    for (guint i = 0; i < scene->cluster->nodes->len; i++) {
        n_sites += rooms[i] > 0;
        n_banks +=
            rooms[i] > 0 ? ((RwNode *)scene->cluster->nodes->pdata[i])->machine->n_domains : 0;
    }
    scene->sites = g_new(RwSite, n_sites);
    scene->banks = g_new(RwBank, n_banks);
}

void rw_scene_init(RwScene *scene, const Rw__Request *request, uint32_t ranks,
                   const RwCluster *cluster, const uint32_t *rooms)
{
    *scene = (RwScene){request, cluster, rw_habits_appetite(cluster->model, request)};
    g_autofree uint32_t *listed = list_rooms(request, ranks, cluster, rooms);
    make_room_for_sites(scene, listed);
    RwBank *banks = scene->banks;
    double top = top_speed(cluster, listed);

    for (guint i = 0; i < cluster->nodes->len; i++) {
        const RwNode *node = cluster->nodes->pdata[i];
        uint32_t room = listed[i];
        if (room == 0)
            continue;
        RwSite *site = &scene->sites[scene->n_sites++];
        *site = (RwSite){node, room, rooms != NULL ? node->idle : node->usable, .banks = banks};
        banks += node->machine->n_domains;
        read_banks(site, cluster->model, rooms == NULL);
        read_pace(site, top);
        read_busy(site);
        site->penalty = penalty_of(site);
        site->lacks_gpu = request->near == RW__REQUEST__DEVICE__GPU && !has_gpu(node->machine);
        site->like_previous = scene->n_sites > 1 && are_twins(site, site - 1);
    }
}

void rw_scene_clear(RwScene *scene)
{
    for (uint32_t i = 0; i < scene->n_sites; i++)
        hwloc_bitmap_free(scene->sites[i].busy);
    g_free(scene->sites);
    g_free(scene->banks);
}

RwTraits rw_scene_traits(const RwScene *scene)
{
    return scene->appetite.on_trial ? rw_typical_traits(TRIAL_GBS) : scene->appetite.traits;
}

/* A stated appetite is a matter of arithmetic. Of a learned one, the time model is the judge. */
bool rw_scene_wants_bandwidth(const RwScene *scene, double load)
{
    if (scene->request->layout != RW__REQUEST__LAYOUT__AUTO)
        return false;
    return scene->request->bandwidth_per_rank > 0
               ? load > 1
               : scene->appetite.known || scene->appetite.on_trial;
}

void rw_site_offer(const RwSite *site, RwBand band, RwCpuSet *cores)
{
    const RwMachine *machine = site->node->machine;
    hwloc_bitmap_copy(cores, site->free);
    for (uint32_t kind = 0; kind < machine->n_kinds; kind++)
        if (site->pace[kind] < band.fastest || site->pace[kind] > band.slowest)
            hwloc_bitmap_andnot(cores, cores, machine->kinds[kind].cores);
    if (site->busy != NULL && !band.with_busy)
        hwloc_bitmap_andnot(cores, cores, site->busy);
}

void rw_strain_add(RwStrain *strain, const RwBank *bank, RwTraits traits, double cores)
{
    if (cores <= 0)
        return;
    double before = (bank->others + bank->own) / bank->capacity;
    double load = before + cores * traits.gbs / bank->capacity;
    RwStrain more = {load, rw_contention(traits, load, cores / bank->cores), 0, cores};
    if (bank->own_cores > 0) {
        RwTraits theirs = {.sensitivity = bank->sensitivity / bank->own_cores};
        more.harm = bank->own_cores *
                    (rw_contention(theirs, load, 0) / rw_contention(theirs, before, 0) - 1);
    }
    rw_strain_merge(strain, more);
}

void rw_strain_merge(RwStrain *strain, RwStrain more)
{
    strain->load = MAX(strain->load, more.load);
    strain->contention = MAX(strain->contention, more.contention);
    strain->harm += more.harm;
    strain->cores += more.cores;
}

double rw_strain_cost(RwStrain strain)
{
    return strain.contention * (1 + strain.harm / MAX(strain.cores, 1));
}

double rw_strain_penalty(RwStrain strain)
{
    return floor(100 * log(rw_strain_cost(strain))) / 100;
}
