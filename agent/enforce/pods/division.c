#include "agent/enforce/pods/division.h"

#include "common/error.h"

bool rw_division_check(RwTopology *topology, const Rw__Task__Pod *pod, GError **error)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(pod->cpus, error);
    g_autoptr(RwCpuSet) mems = cpus != NULL ? rw_cpuset_parse(pod->mems, error) : NULL;
    if (mems == NULL)
        return false;
    if (hwloc_bitmap_iszero(cpus) ||
        !hwloc_bitmap_isincluded(cpus, hwloc_topology_get_topology_cpuset(topology)))
        return rw_fail(error, RW_ERROR_INVALID, "the node has no CPUs '%s'", pod->cpus);
    if (!hwloc_bitmap_isincluded(mems, hwloc_topology_get_topology_nodeset(topology)))
        return rw_fail(error, RW_ERROR_INVALID, "the node has no memory '%s'", pod->mems);
    return true;
}

/* Whole cores, from the last, until the pool covers what other pods were promised. With no core of
 * their own they get all, rather than crowd onto one rank's. */
static void lend(RwDivision *division, RwTopology *topology, double threads)
{
    int depth = rw_topology_core_depth(topology);
    if (hwloc_bitmap_iszero(division->pool))
        threads = G_MAXDOUBLE;
    for (hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth,
                                                   hwloc_get_nbobjs_by_depth(topology, depth) - 1);
         core != NULL && hwloc_bitmap_weight(division->pool) < threads; core = core->prev_cousin)
        hwloc_bitmap_or(division->pool, division->pool, core->cpuset);
    hwloc_bitmap_and(division->lent, division->lent, division->pool);
}

RwDivision rw_division_make(RwTopology *topology, const Rw__Assignment *assignment)
{
    const RwCpuSet *all = hwloc_topology_get_topology_cpuset(topology);
    RwDivision division = {g_hash_table_new(g_str_hash, g_str_equal), rw_cpuset_new(),
                           rw_cpuset_new()};
    RW_EACH_FIELD (Rw__Task, task, assignment, tasks) {
        RW_EACH_FIELD (Rw__Task__Pod, pod, task, pods) {
            if (!rw_division_check(topology, pod, NULL))
                continue;
            g_hash_table_insert(division.pods, pod->uid, pod);
            g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(pod->cpus, NULL);
            if (pod->exclusive)
                hwloc_bitmap_or(division.lent, division.lent, cpus);
        }
    }
    hwloc_bitmap_andnot(division.pool, all, division.lent);
    lend(&division, topology, assignment->shared_threads);
    if (hwloc_bitmap_isequal(division.pool, all))
        g_clear_pointer(&division.pool, hwloc_bitmap_free);
    return division;
}

void rw_division_clear(RwDivision *division)
{
    g_clear_pointer(&division->pods, g_hash_table_unref);
    g_clear_pointer(&division->pool, hwloc_bitmap_free);
    g_clear_pointer(&division->lent, hwloc_bitmap_free);
}

const Rw__Task__Pod *rw_division_find(const RwDivision *division, const char *uid, const char *id,
                                      const char *name)
{
    const Rw__Task__Pod *pod = g_hash_table_lookup(division->pods, uid);
    bool holds_ranks =
        pod != NULL && (*pod->container == '\0' || g_strcmp0(pod->container, name) == 0 ||
                        (id != NULL && g_str_has_suffix(pod->container_id, id)));
    return holds_ranks ? pod : NULL;
}
