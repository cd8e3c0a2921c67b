#include "coordinator/core/place/account.h"

#include "coordinator/core/place/factors.h"
#include "coordinator/core/place/gauges.h"
#include "coordinator/core/place/nodes.h"

/* A factor that is nearer to 1 than this is not worth a word. */
static const double NOTABLE = 0.05;

enum {
    NODES_DRAWN = 16,
    CORES_PER_LINE = 16,
};

typedef struct {
    uint32_t cores, domains, busy_taken, busy_avoided;
    uint32_t domains_with_gpus, domains_with_cards;
    bool confined;
    RwReach reach;
} Tally;

static void tally_share(Tally *tally, const Rw__Share *share, const RwNode *node)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL);
    g_autoptr(RwCpuSet) taken = rw_machine_cores_of(node->machine, cpus);
    RW_EACH_BIT (core, node->idle)
        if (rw_node_core_is_busy(node, core))
            ++*(hwloc_bitmap_isset(taken, core) ? &tally->busy_taken : &tally->busy_avoided);
    for (uint32_t i = 0; i < node->machine->n_domains; i++) {
        if (rw_share_cores_in(share, i) > 0) {
            tally->domains++;
            tally->domains_with_gpus += node->machine->domains[i].gpus > 0;
            tally->domains_with_cards += node->machine->domains[i].cards > 0;
        }
    }
    tally->cores += share->cores;
    tally->confined = tally->confined && share->confined;
}

static Tally tally_up(const Rw__Allocation *allocation, const RwCluster *cluster)
{
    Tally tally = {.confined = true};
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        if (share->cores > 0) {
            g_ptr_array_add(nodes, rw_cluster_find(cluster, share->node));
            tally_share(&tally, share, nodes->pdata[nodes->len - 1]);
        }
    }
    tally.reach = rw_nodes_reach(nodes, cluster->network);
    return tally;
}

static void add_extent(GString *text, const Tally *tally)
{
    RwReach reach = tally->reach;
    g_string_append_printf(text, "%u whole core%s in %u NUMA node%s", tally->cores,
                           rw_plural(tally->cores), tally->domains, rw_plural(tally->domains));
    if (reach.nodes > 1)
        g_string_append_printf(text, " of %u nodes", reach.nodes);
    if (reach.switches > reach.zones)
        g_string_append_printf(text, " on %u switches", reach.switches);
    if (reach.zones > 1)
        g_string_append_printf(text, " in %u zones %.3g ms apart", reach.zones, reach.milliseconds);
}

static void add_shape(GString *text, const Tally *tally, const Rw__Request *request,
                      const Rw__Score *score, RwAppetite appetite)
{
    if (score->shape == RW__SCORE__SHAPE__SPREAD_AS_ASKED)
        g_string_append(text, ", spread as asked");
    else if (score->shape == RW__SCORE__SHAPE__SPREAD_ON_TRIAL)
        g_string_append(text, ", spread to learn whether the app gains from more bandwidth");
    else if (score->shape == RW__SCORE__SHAPE__SPREAD_FOR_BANDWIDTH)
        g_string_append_printf(text, ", spread for bandwidth, as each rank wants %s%.3g GB/s",
                               request->bandwidth_per_rank > 0 ? "" : "about ",
                               appetite.traits.gbs * request->cores_per_rank);
    else if (tally->domains > 1)
        g_string_append(text, ", the fewest that will do");
    g_string_append(text,
                    tally->confined ? ", whose memory holds the job" : ", preferring local memory");
}

static void add_devices(GString *text, const Tally *tally, Rw__Request__Device near)
{
    if (near == RW__REQUEST__DEVICE__ANY)
        return;
    bool gpu = near == RW__REQUEST__DEVICE__GPU;
    uint32_t close = gpu ? tally->domains_with_gpus : tally->domains_with_cards;
    g_string_append_printf(text, "; %s near a %s",
                           close == tally->domains ? "all"
                           : close > 0             ? "only some could be"
                                                   : "none could be",
                           gpu ? "GPU" : "network card");
}

static void add_factors(GString *text, const Tally *tally, const Rw__Score *score)
{
    if (tally->busy_taken > 0)
        g_string_append_printf(text, "; other programs are busy on %u of the cores",
                               tally->busy_taken);
    else if (tally->busy_avoided > 0)
        g_string_append_printf(text, ", away from %u core%s that other programs keep busy",
                               tally->busy_avoided, rw_plural(tally->busy_avoided));
    if (tally->busy_taken == 0 && score->pace > 1 + NOTABLE)
        g_string_append_printf(text, "; the slowest has %.0f%% of the best core's speed",
                               100 / score->pace);
    if (score->contention > 1 + NOTABLE)
        g_string_append_printf(text, "; sharing memory bandwidth should add %.0f%% to its time",
                               100 * (score->contention - 1));
    else if (score->contention < 1 - NOTABLE)
        g_string_append_printf(text, "; the extra bandwidth should save %.0f%% of its time",
                               100 * (1 - score->contention));
    if (score->traffic_cost == 1)
        g_string_append(text, "; rank order suits its traffic");
    else if (score->traffic_cost > 0)
        g_string_append_printf(text, "; ranks are mapped by traffic, at %.3g of rank order's cost",
                               score->traffic_cost);
}

char *rw_account_explain(const Rw__Request *request, const Rw__Allocation *allocation,
                         const RwCluster *cluster)
{
    if (allocation->score == NULL)
        return g_strdup("no cores of its own: its workers share those of their nodes");
    Tally tally = tally_up(allocation, cluster);
    GString *text = g_string_new(NULL);
    add_extent(text, &tally);
    add_shape(text, &tally, request, allocation->score,
              rw_habits_appetite(cluster->model, request));
    add_devices(text, &tally, request->near);
    add_factors(text, &tally, allocation->score);
    return g_string_free(text, FALSE);
}

typedef struct {
    GStrvBuilder *lines;
    const RwNode *node;
    int *ranks; /* by core: the rank there plus 1, or 0 */
    int width;  /* of a rank's number */
    bool as_if_idle;
} Canvas;

static void draw_core(GString *line, const Canvas *canvas, int core)
{
    const RwNode *node = canvas->node;
    char mark = '.';
    if (!hwloc_bitmap_isset(node->usable, core) || rw_node_core_is_busy(node, core))
        mark = 'x';
    if (!canvas->as_if_idle && hwloc_bitmap_isset(node->usable, core) &&
        !hwloc_bitmap_isset(node->idle, core))
        mark = '#';
    if (canvas->ranks[core] > 0)
        g_string_append_printf(line, " %*d", canvas->width, canvas->ranks[core] - 1);
    else
        g_string_append_printf(line, " %*c", canvas->width, mark);
}

static void draw_domain(const Canvas *canvas, const RwDomain *domain)
{
    const RwCoreInfo *cores = canvas->node->machine->cores;
    g_autofree char *mems = rw_cpuset_format(domain->mems);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "  NUMA %-3s [", mems);
    size_t indent = line->len;
    int drawn = 0, last = -1;
    RW_EACH_BIT (core, domain->cores) {
        bool new_cache = last >= 0 && cores[core].cache != cores[last].cache;
        if (new_cache)
            g_string_append(line, " ]");
        if (drawn > 0 && drawn % CORES_PER_LINE == 0) {
            g_strv_builder_add(canvas->lines, line->str);
            g_string_printf(line, "%*s", (int)indent - (new_cache ? 2 : 0), "");
        }
        if (new_cache)
            g_string_append(line, " [");
        draw_core(line, canvas, core);
        drawn++;
        last = core;
    }
    g_string_append_printf(line, " ]%s", domain->gpus > 0 ? " GPU" : "");
    g_strv_builder_add(canvas->lines, g_string_append(line, domain->cards > 0 ? " NIC" : "")->str);
}

static void draw_node(Canvas canvas, const Rw__Share *share)
{
    const RwNode *node = canvas.node;
    g_autofree int *ranks = canvas.ranks = g_new0(int, node->machine->n_cores);
    RW_EACH_FIELD (Rw__Binding, binding, share, bindings) {
        g_autoptr(RwCpuSet) cores = rw_cpuset_parse(binding->cores, NULL);
        RW_EACH_BIT (core, cores)
            ranks[core] = (int)binding->rank + 1;
    }
    g_autoptr(GString) title = g_string_new(node->name);
    if (node->zone != NULL)
        g_string_append_printf(title, ", zone %s", node->zone);
    if (node->network_switch != NULL)
        g_string_append_printf(title, ", switch %s", node->network_switch);
    g_strv_builder_add(canvas.lines, title->str);
    for (uint32_t i = 0; i < node->machine->n_domains; i++)
        draw_domain(&canvas, &node->machine->domains[i]);
}

GStrv rw_account_draw(const Rw__Allocation *allocation, const RwCluster *cluster, bool as_if_idle)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    Canvas canvas = {lines, .width = (int)log10(MAX(allocation->ranks, 2) - 1) + 1, as_if_idle};
    for (size_t i = 0; i < MIN(allocation->n_shares, NODES_DRAWN); i++) {
        canvas.node = rw_cluster_find(cluster, allocation->shares[i]->node);
        draw_node(canvas, allocation->shares[i]);
    }
    if (allocation->n_shares > NODES_DRAWN) {
        size_t left = allocation->n_shares - NODES_DRAWN;
        g_autofree char *more = g_strdup_printf("and %zu more node%s", left, rw_plural(left));
        g_strv_builder_add(lines, more);
    }
    g_strv_builder_add(lines, "Each core shows its rank, or: . free  # another job  x other "
                              "programs  [ ] one cache");
    return g_strv_builder_end(lines);
}
