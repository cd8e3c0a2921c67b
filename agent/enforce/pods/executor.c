#include "agent/enforce/pods/executor.h"

#include <signal.h>

#include "agent/enforce/pods/ledger.h"
#include "agent/enforce/pods/nri.h"
#include "agent/enforce/pods/watch.h"
#include "common/error.h"
#include "common/file.h"
#include "common/json.h"

enum {
    /* A runtime makes a cgroup in many small steps, and one pass serves several. */
    GATHER_MS = 5,
    /* A failed write raises an event too. */
    RETRY_MS = 100,
    /* The watch should miss nothing, and a pass over a full node costs milliseconds. */
    TICKS_PER_PASS = 10,
    /* The longest that a runtime takes from announcing a container to making its cgroup. */
    FORGET_SECONDS = 120,
};

typedef struct {
    RwExecutor executor;
    RwTopology *topology;
    RwUsage *usage;
    char *assignment_path, *kubelet_path;
    bool kubelet_pins;
    RwHierarchy hierarchy;
    Rw__Assignment *assignment;
    RwDivision division;
    RwJournal *journal;
    RwLedger *ledger;
    RwCgroupWatch *watch;
    RwNri *nri;
    RwPodTree tree;
    GPtrArray *pins; /* of the last pass; they borrow the tree and the assignment */
    guint pass_timer, ticks;
    bool failing;
    GBytes *reported;
} Node;

static const Rw__Assignment NOTHING = RW__ASSIGNMENT__INIT;

static bool enforces(const Node *node)
{
    return node->executor.enforcement->kind != RW__ENFORCEMENT__KIND__AFFINITY;
}

static Rw__TaskStatus *describe_task(const Node *node, const Rw__Task *task)
{
    Rw__TaskStatus *status = RW_NEW(task_status);
    g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
    rw_set_string(&status->name, task->name);
    rw_set_string(&status->job, task->job);
    RW_EACH_FIELD (Rw__Task__Pod, pod, task, pods) {
        g_autoptr(GError) error = NULL;
        if (!enforces(node) || !rw_division_check(node->topology, pod, &error)) {
            rw_set_string(&status->problem,
                          error != NULL ? error->message : node->executor.enforcement->reason);
            continue;
        }
        g_autoptr(RwCpuSet) own = rw_cpuset_parse(pod->cpus, NULL);
        hwloc_bitmap_or(cpus, cpus, own);
        rw_ledger_describe(node->ledger, pod, status);
    }
    if (task->n_pods > 0 && status->n_pinned_pods == task->n_pods) {
        status->phase = RW__TASK_STATUS__PHASE__RUNNING;
        rw_take_string(&status->cpus, rw_cpuset_format(cpus));
    }
    hwloc_bitmap_and(cpus, cpus, node->division.lent);
    rw_take_string(&status->lent_cpus, rw_cpuset_format(cpus));
    return status;
}

static Rw__Report *report(RwExecutor *executor)
{
    const Node *node = (Node *)executor;
    Rw__Report *report = RW_NEW(report);
    RW_EACH_FIELD (Rw__Task, task, node->assignment, tasks)
        RW_APPEND(report, tasks, describe_task(node, task));
    return report;
}

static void report_if_changed(Node *node)
{
    rw_auto Rw__Report *present = report(&node->executor);
    g_autoptr(GBytes) earlier = node->reported;
    node->reported = rw_message_pack(present);
    if (earlier == NULL || !g_bytes_equal(earlier, node->reported))
        rw_executor_changed(&node->executor);
}

/* Returns whether any cgroup was new to the watch. */
static bool watch_tree(Node *node, const RwPodTree *tree)
{
    const RwHierarchy *hierarchy = &node->hierarchy;
    bool fresh = false;
    RW_EACH (char, path, tree->branches)
        fresh |= rw_cgroup_watch_add(node->watch, hierarchy->cpuset, path);
    RW_EACH (RwPodCgroup, cgroup, tree->cgroups) {
        fresh |= rw_cgroup_watch_add(node->watch, hierarchy->cpuset, cgroup->path);
        if (!hierarchy->v2 && g_hash_table_contains(node->division.pods, cgroup->pod))
            fresh |= rw_cgroup_watch_add(node->watch, hierarchy->cpu, cgroup->path);
    }
    return fresh;
}

/* Or the runtime would put our values back at its next update of the container. */
static void tell_runtime_of_releases(Node *node, const GPtrArray *pins)
{
    const RwCpusetText *all = &node->hierarchy.all;
    RW_EACH (RwPin, pin, pins) {
        if (!pin->original->adjusted || pin->pod != NULL)
            continue;
        rw_nri_update(node->nri, pin->cgroup->container, all->cpus, all->mems, pin->quota);
        pin->original->adjusted = false;
    }
}

static void pass_soon(void *data);

static void forget_pass(Node *node)
{
    g_clear_handle_id(&node->pass_timer, g_source_remove);
    g_clear_pointer(&node->pins, g_ptr_array_unref);
    rw_pod_tree_clear(&node->tree);
}

static void pass_over_cgroups(Node *node)
{
    g_autoptr(GError) error = NULL;
    node->tree = rw_pod_tree_scan(&node->hierarchy);
    if (watch_tree(node, &node->tree))
        pass_soon(node);
    node->pins = rw_converge(&node->hierarchy, &node->tree, &node->division, node->journal, &error);
    if (node->pins == NULL) {
        if (!node->failing)
            g_warning("cannot pin pods: %s", error->message);
        node->failing = true;
        return;
    }
    node->failing = rw_ledger_update(node->ledger, &node->division, node->pins);
    tell_runtime_of_releases(node, node->pins);
    rw_journal_sweep(node->journal, FORGET_SECONDS);
    rw_journal_save(node->journal, NULL); /* the next pass insists on it */
}

/* A node with none of our jobs is not even looked at. */
static void pass(void *data)
{
    Node *node = data;
    forget_pass(node);
    if (g_hash_table_size(node->division.pods) > 0 || rw_journal_has_changes(node->journal))
        pass_over_cgroups(node);
    report_if_changed(node);
}

static gboolean on_timer(gpointer node)
{
    pass(node);
    return G_SOURCE_REMOVE;
}

static void pass_soon(void *data)
{
    Node *node = data;
    if (node->pass_timer == 0)
        node->pass_timer = g_timeout_add(node->failing ? RETRY_MS : GATHER_MS, on_timer, node);
}

static const Rw__Task__Pod *on_creating(const RwNriContainer *container, void *data)
{
    Node *node = data;
    const Rw__Task__Pod *pod =
        rw_division_find(&node->division, container->pod, container->id, container->name);
    if (pod == NULL)
        return NULL;
    Rw__Original *original = rw_journal_entry(node->journal, container->id);
    rw_set_string(&original->container, container->name);
    if (!container->adjustable)
        return NULL;
    original->adjusted = true;
    original->quota = pod->exclusive ? container->quota : 0;
    rw_original_set(original, RW_CPUS, "");
    rw_original_set(original, RW_MEMS, *pod->mems != '\0' ? "" : NULL);
    return rw_journal_save(node->journal, NULL) ? pod : NULL;
}

static void assign(RwExecutor *executor, const Rw__Assignment *assignment)
{
    Node *node = (Node *)executor;
    g_autoptr(GError) error = NULL;
    if (!rw_file_write_message(node->assignment_path, assignment, &error))
        g_warning("%s", error->message);
    rw_division_clear(&node->division);
    RW_REPLACE(node->assignment, rw_message_copy(assignment));
    node->division = rw_division_make(node->topology, enforces(node) ? node->assignment : &NOTHING);
    pass(node);
}

void rw_pod_executor_release(RwExecutor *executor)
{
    assign(executor, &NOTHING);
}

static bool kubelet_pins(const Node *node)
{
    g_autoptr(json_t) state = json_load_file(node->kubelet_path, 0, NULL);
    return g_strcmp0(json_string_value(json_object_get(state, "policyName")), "static") == 0;
}

static void tick(RwExecutor *executor)
{
    Node *node = (Node *)executor;
    if (kubelet_pins(node) != node->kubelet_pins) {
        g_message("the kubelet's CPU policy has changed, so the agent must start afresh");
        raise(SIGTERM);
        return;
    }
    if (enforces(node))
        rw_nri_connect(node->nri);
    if (++node->ticks % TICKS_PER_PASS == 0 || node->failing ||
        !rw_cgroup_watch_is_whole(node->watch))
        pass(node);
    if (node->pins != NULL)
        rw_ledger_charge(node->ledger, &node->hierarchy, node->pins, node->usage);
    report_if_changed(node); /* a failure may have lasted long enough to be told */
}

static void free_node(RwExecutor *executor)
{
    g_autofree Node *node = (Node *)executor;
    rw_nri_free(node->nri);
    forget_pass(node);
    rw_cgroup_watch_free(node->watch);
    rw_ledger_free(node->ledger);
    rw_journal_free(node->journal);
    rw_division_clear(&node->division);
    rw_hierarchy_clear(&node->hierarchy);
    rw_message_free(node->assignment);
    rw_message_free(executor->enforcement);
    g_bytes_unref(node->reported);
    g_free(node->assignment_path);
    g_free(node->kubelet_path);
}

static void choose_enforcement(Node *node, const RwPodSettings *settings)
{
    Rw__Enforcement *enforcement = node->executor.enforcement = RW_NEW(enforcement);
    g_autoptr(GError) error = NULL;
    node->kubelet_pins = kubelet_pins(node);

    if (!rw_hierarchy_init(&node->hierarchy, settings->host, &error))
        rw_set_string(&enforcement->reason, error->message);
    else if (settings->observe_only)
        rw_set_string(&enforcement->reason, "the agent only observes");
    else if (node->kubelet_pins)
        rw_set_string(&enforcement->reason, "the kubelet's static CPU policy owns the cpusets");
    else
        enforcement->kind = node->hierarchy.v2 ? RW__ENFORCEMENT__KIND__CGROUP_V2
                                               : RW__ENFORCEMENT__KIND__CGROUP_V1;
    if (!enforces(node))
        g_message("no pod will be pinned: %s", enforcement->reason);
}

RwTopology *rw_pod_topology_discover(const char *host, GError **error)
{
    g_auto(RwHierarchy) hierarchy = {0};
    if (!rw_hierarchy_init(&hierarchy, host, NULL))
        return rw_topology_discover(error);
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(hierarchy.all.cpus, error);
    return cpus != NULL ? rw_topology_discover_on(cpus, error) : NULL;
}

RwExecutor *rw_pod_executor_new(const RwPodSettings *settings)
{
    static const RwNriHandler handler = {on_creating, pass};
    g_autofree char *journal = g_build_filename(settings->state, "journal", NULL);
    g_autofree char *socket = g_build_filename(settings->host, "var/run/nri/nri.sock", NULL);
    Node *node = g_new(Node, 1);
    *node = (Node){
        .executor = {.assign = assign, .tick = tick, .report = report, .free = free_node},
        .topology = settings->topology,
        .usage = settings->usage,
        .assignment_path = g_build_filename(settings->state, "assignment", NULL),
        .kubelet_path = g_build_filename(settings->host, "var/lib/kubelet/cpu_manager_state", NULL),
        .journal = rw_journal_open(journal),
        .ledger = rw_ledger_new(),
        .watch = rw_cgroup_watch_new(pass_soon, node),
        .nri = rw_nri_new(socket, &handler, node),
    };
    choose_enforcement(node, settings);
    rw_auto Rw__Assignment *held =
        rw_file_read_message(node->assignment_path, &rw__assignment__descriptor, NULL);
    assign(&node->executor, held ?: &NOTHING);
    return &node->executor;
}
