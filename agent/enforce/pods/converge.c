#include "agent/enforce/pods/converge.h"

#include "agent/enforce/cgroup.h"
#include "common/error.h"

static const char *const FILES[RW_SET_KINDS] = {"cpuset.mems", "cpuset.cpus"};

typedef struct {
    RwCpuSet *present; /* as written, which in v2 is often empty */
    RwCpuSet *target;  /* NULL if it is to be left alone */
    bool governed;     /* the target is ours, and not the original */
    bool inherits;     /* the target is all that the parent has */
} Value;

typedef struct Step {
    RwPin pin;
    char *folder;
    const struct Step *parent;
    Value values[RW_SET_KINDS];
    bool lifts_quota;
} Step;

static void free_step(gpointer data)
{
    g_autofree Step *step = data;
    for (RwSetKind kind = 0; kind < RW_SET_KINDS; kind++) {
        hwloc_bitmap_free(step->values[kind].present);
        hwloc_bitmap_free(step->values[kind].target);
    }
    g_clear_error(&step->pin.error);
    g_free(step->folder);
}

static RwCpuSet *read_effective(const char *folder, RwSetKind kind, GError **error)
{
    g_auto(RwCpusetText) text = {0};
    return rw_cgroup_read_cpuset(folder, &text, error)
               ? rw_cpuset_parse(kind == RW_CPUS ? text.cpus : text.mems, error)
               : NULL;
}

static RwCpuSet *present_of_parent(const Step *step, RwSetKind kind)
{
    g_autofree char *parent = g_path_get_dirname(step->folder);
    return read_effective(parent, kind, NULL) ?: rw_cpuset_new();
}

/* Once the pass is over. */
static RwCpuSet *future_of_parent(const Step *step, RwSetKind kind)
{
    const RwCpuSet *target = step->parent != NULL ? step->parent->values[kind].target : NULL;
    return target != NULL ? hwloc_bitmap_dup(target) : present_of_parent(step, kind);
}

/* What the division allows the cgroup, or NULL if it has no say. A neighbour is narrowed container
 * by container: in v1, narrowing its pod could fail a container that is being created. */
static RwCpuSet *allowance(const Step *step, RwSetKind kind, const RwDivision *division)
{
    const Rw__Task__Pod *pod = step->pin.pod;
    if (pod != NULL)
        return kind == RW_MEMS && *pod->mems == '\0'
                   ? NULL
                   : rw_cpuset_parse(kind == RW_CPUS ? pod->cpus : pod->mems, NULL);
    if (kind == RW_CPUS && division->pool != NULL && !rw_cgroup_is_pod(step->pin.cgroup))
        return hwloc_bitmap_dup(division->pool);
    return NULL;
}

/* A cgroup made within one that we had narrowed has a copy of our value, so it is ours to undo. */
static void note_original(Step *step, RwSetKind kind, bool governed)
{
    bool within = step->parent != NULL && rw_original_get(step->parent->pin.original, kind) != NULL;
    if (rw_original_get(step->pin.original, kind) != NULL || !(governed || within))
        return;
    g_autoptr(RwCpuSet) above = present_of_parent(step, kind);
    const RwCpuSet *present = step->values[kind].present;
    g_autofree char *text = rw_cpuset_format(present);
    rw_original_set(step->pin.original, kind, hwloc_bitmap_isequal(present, above) ? "" : text);
}

static void choose_target(Step *step, RwSetKind kind, const RwDivision *division)
{
    Value *value = &step->values[kind];
    g_autoptr(RwCpuSet) allowed = allowance(step, kind, division);
    note_original(step, kind, allowed != NULL);
    const char *text = rw_original_get(step->pin.original, kind);
    if (text == NULL)
        return;

    g_autoptr(RwCpuSet) original = rw_cpuset_parse(text, NULL) ?: rw_cpuset_new();
    const RwPodCgroup *cgroup = step->pin.cgroup;
    bool exact =
        step->pin.pod != NULL && (cgroup->parent == NULL || rw_cgroup_is_container(cgroup));
    value->governed = allowed != NULL;
    value->inherits = allowed == NULL && *text == '\0';
    /* A narrower set that somebody else chose is kept, as far as it can be. */
    if (allowed != NULL && !exact && hwloc_bitmap_intersects(allowed, original))
        hwloc_bitmap_and(allowed, allowed, original);
    value->target =
        value->inherits ? future_of_parent(step, kind) : hwloc_bitmap_dup(allowed ?: original);
}

/* The kubelet writes the quota again on a resize, and then that is the one to give back. */
static void choose_quota(Step *step, const RwHierarchy *hierarchy, const RwDivision *division)
{
    const RwPodCgroup *cgroup = step->pin.cgroup;
    const Rw__Task__Pod *pod =
        rw_cgroup_is_pod(cgroup) ? g_hash_table_lookup(division->pods, cgroup->pod) : step->pin.pod;
    if (pod == NULL || !pod->exclusive) {
        step->pin.quota = step->pin.original->quota;
        return;
    }
    int64_t present = rw_quota_get(hierarchy, cgroup);
    step->lifts_quota = present > 0;
    if (present > 0)
        step->pin.original->quota = present;
}

static Step *make_step(const RwHierarchy *hierarchy, const RwPodCgroup *cgroup, const Step *parent,
                       const RwDivision *division, RwJournal *journal)
{
    Step *step = g_new0(Step, 1);
    bool container = rw_cgroup_is_container(cgroup);
    step->folder = g_build_filename(hierarchy->cpuset, cgroup->path, NULL);
    step->parent = parent;
    step->pin.cgroup = cgroup;
    step->pin.original = rw_journal_entry(journal, container ? cgroup->container : cgroup->path);
    step->pin.pod = container || parent == NULL
                        ? rw_division_find(division, cgroup->pod, cgroup->container,
                                           step->pin.original->container)
                        : parent->pin.pod;

    for (RwSetKind kind = 0; kind < RW_SET_KINDS && step->pin.error == NULL; kind++) {
        g_autofree char *text = rw_cgroup_get(step->folder, FILES[kind], &step->pin.error);
        if (text != NULL && (step->values[kind].present = rw_cpuset_parse(text, &step->pin.error)))
            choose_target(step, kind, division);
    }
    choose_quota(step, hierarchy, division);
    return step;
}

/* Only what differs, since a write resets the affinity of every thread on older kernels. */
static bool write_set(Step *step, RwSetKind kind, const RwCpuSet *set, GError **error)
{
    RwCpuSet *present = step->values[kind].present;
    if (hwloc_bitmap_isequal(present, set))
        return true;
    g_autofree char *list = rw_cpuset_format(set);
    g_autofree char *line = g_strconcat(list, "\n", NULL); /* or an empty set would be no write */
    return rw_cgroup_set(step->folder, FILES[kind], line, error) &&
           hwloc_bitmap_copy(present, set) == 0;
}

/* In v1 a cgroup's set must at all times hold those of its children. */
static void widen(Step *step, RwSetKind kind)
{
    const Value *value = &step->values[kind];
    if (value->target == NULL)
        return;
    g_autoptr(RwCpuSet) both = rw_cpuset_new();
    hwloc_bitmap_or(both, value->present, value->target);
    write_set(step, kind, both, NULL);
}

static bool settle(Step *step, RwSetKind kind, bool v2, GError **error)
{
    const Value *value = &step->values[kind];
    g_autoptr(RwCpuSet) none = rw_cpuset_new();
    /* v2 inherits by an empty set, but may refuse one to a cgroup that has processes. */
    return value->target == NULL || (v2 && value->inherits && write_set(step, kind, none, NULL)) ||
           write_set(step, kind, value->target, error);
}

static bool read_back(const Step *step, RwSetKind kind, GError **error)
{
    const Value *value = &step->values[kind];
    if (!value->governed || step->pin.pod == NULL)
        return true;
    g_autoptr(RwCpuSet) effective = read_effective(step->folder, kind, error);
    if (effective == NULL || hwloc_bitmap_isequal(effective, value->target))
        return effective != NULL;
    g_autofree char *wanted = rw_cpuset_format(value->target);
    g_autofree char *applied = rw_cpuset_format(effective);
    return rw_fail(error, RW_ERROR_FAILED, "%s/%s was given %s, but the kernel applies %s",
                   step->folder, FILES[kind], wanted, applied);
}

static void note_drift(Step *step)
{
    const Value *cpus = &step->values[RW_CPUS];
    if (!cpus->governed)
        return;
    g_autofree char *target = rw_cpuset_format(cpus->target);
    step->pin.drifted = g_str_equal(target, step->pin.original->confirmed_cpus) &&
                        !hwloc_bitmap_isequal(cpus->present, cpus->target);
}

/* What has been given back leaves the journal. */
static void close_entry(Step *step)
{
    Rw__Original *original = step->pin.original;
    const Value *cpus = &step->values[RW_CPUS];
    rw_take_string(&original->confirmed_cpus,
                   cpus->governed ? rw_cpuset_format(cpus->target) : g_strdup(""));
    for (RwSetKind kind = 0; kind < RW_SET_KINDS; kind++)
        if (!step->values[kind].governed)
            rw_original_set(original, kind, NULL);
    original->quota -= step->pin.quota;
}

static void apply(GPtrArray *steps, const RwHierarchy *hierarchy)
{
    RW_EACH (Step, step, steps) {
        note_drift(step);
        for (RwSetKind kind = 0; kind < RW_SET_KINDS && !hierarchy->v2; kind++)
            widen(step, kind);
    }
    for (guint i = steps->len; i-- > 0;) {
        Step *step = steps->pdata[i];
        for (RwSetKind kind = 0; kind < RW_SET_KINDS && step->pin.error == NULL; kind++)
            settle(step, kind, hierarchy->v2, &step->pin.error);
        if (step->lifts_quota || step->pin.quota > 0)
            rw_quota_set(hierarchy, step->pin.cgroup, step->pin.quota,
                         step->pin.error == NULL ? &step->pin.error : NULL);
    }
    RW_EACH (Step, step, steps)
        if (step->pin.error == NULL && read_back(step, RW_MEMS, &step->pin.error) &&
            read_back(step, RW_CPUS, &step->pin.error))
            close_entry(step);
}

GPtrArray *rw_converge(const RwHierarchy *hierarchy, const RwPodTree *tree,
                       const RwDivision *division, RwJournal *journal, GError **error)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(free_step);
    g_autoptr(GHashTable) by_cgroup = g_hash_table_new(NULL, NULL);
    RW_EACH (RwPodCgroup, cgroup, tree->cgroups) {
        const Step *parent = g_hash_table_lookup(by_cgroup, cgroup->parent);
        Step *step = make_step(hierarchy, cgroup, parent, division, journal);
        g_hash_table_insert(by_cgroup, cgroup, step);
        g_ptr_array_add(steps, step);
    }
    if (!rw_journal_save(journal, error))
        return NULL;
    apply(steps, hierarchy);
    return g_steal_pointer(&steps);
}
