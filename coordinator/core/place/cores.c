#include "coordinator/core/place/cores.h"

#include "coordinator/core/place/fewest.h"

/* Below this, a core's load is noise, and must not scatter a job over the node. */
static const float IDLE_LOAD = 0.25F;
static const double OTHER_PACKAGE = 0.01;

/* Takes the most loaded of the `doubtful` cores out of `cores`, until only `needed` are left. */
static void drop_loaded(const RwNode *node, RwCpuSet *cores, const RwCpuSet *doubtful, int needed)
{
    for (int spare = hwloc_bitmap_weight(cores) - needed; spare > 0; spare--) {
        int worst = -1;
        RW_EACH_BIT (core, doubtful)
            if (hwloc_bitmap_isset(cores, core) &&
                (worst < 0 || node->loads[core].latest >= node->loads[worst].latest))
                worst = core;
        if (worst < 0)
            return;
        hwloc_bitmap_clr(cores, worst);
    }
}

RwCpuSet *rw_cores_offer(const RwScene *scene, const RwSite *site, RwBand band, uint32_t ranks)
{
    RwCpuSet *offered = rw_cpuset_new();
    rw_site_offer(site, band, offered);
    if (site->busy != NULL)
        drop_loaded(site->node, offered, site->busy, (int)(ranks * scene->request->cores_per_rank));
    return offered;
}

typedef struct {
    const RwMachine *machine;
    uint32_t width; /* cores for each rank */
    bool spread;
    GPtrArray *seats;
} Picker;

/* The start of the shortest unbroken run that holds `count` cores, or else the first core. */
static int tightest_run(const RwCpuSet *cores, int count)
{
    int best = hwloc_bitmap_first(cores), best_length = INT_MAX;
    for (int start = best; start >= 0;) {
        int end = hwloc_bitmap_next_unset(cores, start);
        if (end - start >= count && end - start < best_length) {
            best = start;
            best_length = end - start;
        }
        start = hwloc_bitmap_next(cores, end);
    }
    return best;
}

/* Each rank gets adjacent cores where there are any. Takes them out of `cores`. */
static void seat_ranks(Picker *picker, RwCpuSet *cores, uint32_t ranks)
{
    for (; ranks > 0; ranks--) {
        RwCpuSet *seat = rw_cpuset_new();
        int core =
            picker->width > 1 ? tightest_run(cores, (int)picker->width) : hwloc_bitmap_first(cores);
        for (uint32_t i = 0; i < picker->width; i++, core = hwloc_bitmap_next(cores, core))
            hwloc_bitmap_set(seat, core);
        hwloc_bitmap_andnot(cores, cores, seat);
        g_ptr_array_add(picker->seats, seat);
    }
}

static GPtrArray *split_by_cache(const RwMachine *machine, const RwCpuSet *cores)
{
    GPtrArray *caches = g_ptr_array_new_with_free_func((GDestroyNotify)hwloc_bitmap_free);
    uint32_t last = UINT32_MAX;
    RW_EACH_BIT (core, cores) {
        if (machine->cores[core].cache != last)
            g_ptr_array_add(caches, rw_cpuset_new());
        hwloc_bitmap_set(caches->pdata[caches->len - 1], core);
        last = machine->cores[core].cache;
    }
    return caches;
}

static double packages_apart(uint32_t a, uint32_t b, const void *data)
{
    const uint32_t *packages = data;
    return packages[a] != packages[b] ? OTHER_PACKAGE : 0;
}

/* Fails if ranks would have to straddle caches. */
static bool seat_within_caches(Picker *picker, const RwCpuSet *cores, uint32_t ranks)
{
    g_autoptr(GPtrArray) caches = split_by_cache(picker->machine, cores);
    g_autofree RwBin *bins = g_new0(RwBin, caches->len);
    g_autofree uint32_t *packages = g_new(uint32_t, caches->len);
    for (guint i = 0; i < caches->len; i++) {
        bins[i].room = hwloc_bitmap_weight(caches->pdata[i]) / picker->width;
        packages[i] = picker->machine->cores[hwloc_bitmap_first(caches->pdata[i])].package;
    }
    bool one_package = packages[0] == packages[caches->len - 1];
    if (!rw_fewest(bins, caches->len, ranks, one_package ? NULL : packages_apart, packages))
        return false;
    if (picker->spread)
        rw_deal_out(bins, caches->len, ranks);
    for (guint i = 0; i < caches->len; i++)
        seat_ranks(picker, caches->pdata[i], bins[i].taken);
    return true;
}

static RwCpuSet *quietest_in(const RwSite *site, const RwCpuSet *offered, uint32_t domain,
                             uint32_t needed)
{
    RwCpuSet *cores = rw_cpuset_new();
    g_autoptr(RwCpuSet) loaded = rw_cpuset_new();
    hwloc_bitmap_and(cores, offered, site->node->machine->domains[domain].cores);
    RW_EACH_BIT (core, cores)
        if (site->node->loads[core].latest >= IDLE_LOAD)
            hwloc_bitmap_set(loaded, core);
    drop_loaded(site->node, cores, loaded, (int)needed);
    return cores;
}

static int by_first_core(gconstpointer a, gconstpointer b)
{
    return hwloc_bitmap_compare_first(*(RwCpuSet *const *)a, *(RwCpuSet *const *)b);
}

GPtrArray *rw_cores_pick(const RwScene *scene, const RwSite *site, const RwCpuSet *offered,
                         const RwDivision *division, bool spread)
{
    const RwMachine *machine = site->node->machine;
    Picker picker = {machine, scene->request->cores_per_rank, spread,
                     g_ptr_array_new_with_free_func((GDestroyNotify)hwloc_bitmap_free)};
    g_autoptr(RwCpuSet) straddling = rw_cpuset_new();
    uint32_t straddling_cores = 0;

    for (uint32_t domain = 0; domain < machine->n_domains; domain++) {
        uint32_t needed = division->cores[domain];
        if (needed == 0)
            continue;
        g_autoptr(RwCpuSet) cores = quietest_in(site, offered, domain, needed);
        if (!division->whole_ranks) {
            hwloc_bitmap_or(straddling, straddling, cores);
            straddling_cores += needed;
        } else if (!seat_within_caches(&picker, cores, needed / picker.width)) {
            seat_ranks(&picker, cores, needed / picker.width);
        }
    }
    seat_ranks(&picker, straddling, straddling_cores / picker.width);
    g_ptr_array_sort(picker.seats, by_first_core);
    return picker.seats;
}
