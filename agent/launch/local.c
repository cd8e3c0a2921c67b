#include "agent/launch/local.h"

#include "agent/enforce/cgroup.h"
#include "agent/enforce/subtree.h"
#include "agent/launch/folder.h"
#include "agent/launch/task.h"
#include "common/home.h"

typedef struct {
    RwTaskHost host;
    GHashTable *tasks;     /* name -> RwTask */
    Rw__Assignment *unmet; /* the latest, while a task of it waits for its cores */
} Local;

/* A task that runs unasked, as after a lost database, is left to finish. */
static gboolean forget_if_done(gpointer name, gpointer task, gpointer assigned)
{
    if (g_hash_table_contains(assigned, name) ||
        rw_task_status(task)->phase != RW__TASK_STATUS__PHASE__ENDED)
        return FALSE;
    rw_folder_remove(name);
    return TRUE;
}

static gboolean is_in_the_way(gpointer name G_GNUC_UNUSED, gpointer task, gpointer cpus)
{
    const Rw__TaskStatus *status = rw_task_status(task);
    g_autoptr(RwCpuSet) held = rw_cpuset_parse(status->cpus, NULL);
    return status->phase != RW__TASK_STATUS__PHASE__ENDED && held != NULL &&
           hwloc_bitmap_intersects(held, cpus);
}

/* The coordinator knows nothing of a task that runs unasked, and may give its cores away. */
static bool must_wait(const Local *local, const Rw__Task *wanted)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(wanted->share->cpus, NULL);
    RwTask *holder = wanted->command != NULL && !wanted->stop && cpus != NULL
                         ? g_hash_table_find(local->tasks, is_in_the_way, cpus)
                         : NULL;
    if (holder != NULL && local->unmet == NULL)
        g_warning("job %s waits for its cores, which are held by what process %d supervises",
                  wanted->job, rw_task_status(holder)->pid);
    return holder != NULL;
}

static void assign(RwExecutor *executor, const Rw__Assignment *assignment)
{
    Local *local = (Local *)executor;
    g_autoptr(GHashTable) assigned = g_hash_table_new(g_str_hash, g_str_equal);
    bool unmet = false;
    RW_EACH_FIELD (Rw__Task, wanted, assignment, tasks) {
        if (!rw_is_plain_name(wanted->name) || !rw_is_plain_name(wanted->job) ||
            wanted->share == NULL) {
            g_warning("ignoring a malformed task");
            continue;
        }
        g_hash_table_add(assigned, wanted->name);
        RwTask *task = g_hash_table_lookup(local->tasks, wanted->name);
        if (task == NULL && must_wait(local, wanted))
            unmet = true;
        else if (task == NULL)
            g_hash_table_insert(local->tasks, g_strdup(wanted->name),
                                rw_task_start(&local->host, wanted));
        else if (wanted->stop)
            rw_task_stop(task);
        else if (wanted->offer != NULL && wanted->offer->share != NULL)
            rw_task_offer(task, wanted->offer);
    }
    g_hash_table_foreach_remove(local->tasks, forget_if_done, assigned);
    RW_REPLACE(local->unmet, unmet ? rw_message_copy(assignment) : NULL);
}

static void tick_task(gpointer name G_GNUC_UNUSED, gpointer task, gpointer data G_GNUC_UNUSED)
{
    rw_task_tick(task);
}

static void remove_held(gpointer name G_GNUC_UNUSED, gpointer task, gpointer spare)
{
    const Rw__TaskStatus *status = rw_task_status(task);
    g_autoptr(RwCpuSet) held = rw_cpuset_parse(status->cpus, NULL);
    if (held != NULL && status->phase != RW__TASK_STATUS__PHASE__ENDED)
        hwloc_bitmap_andnot(spare, spare, held);
}

/* Keeps the agent's own threads off the cores that jobs hold, while there are others. */
static void step_aside(Local *local)
{
    RwTopology *topology = local->host.topology;
    const RwCpuSet *all = hwloc_topology_get_topology_cpuset(topology);
    g_autoptr(RwCpuSet) spare = hwloc_bitmap_dup(all);
    g_hash_table_foreach(local->tasks, remove_held, spare);
    hwloc_set_cpubind(topology, hwloc_bitmap_iszero(spare) ? all : spare, HWLOC_CPUBIND_PROCESS);
}

static void tick(RwExecutor *executor)
{
    Local *local = (Local *)executor;
    g_hash_table_foreach(local->tasks, tick_task, NULL);
    step_aside(local);
    if (local->unmet != NULL)
        assign(executor, local->unmet);
}

static void add_status(gpointer name G_GNUC_UNUSED, gpointer task, gpointer data)
{
    Rw__Report *report = data;
    RW_APPEND(report, tasks, rw_message_copy(rw_task_status(task)));
}

static Rw__Report *report(RwExecutor *executor)
{
    Rw__Report *report = RW_NEW(report);
    g_hash_table_foreach(((Local *)executor)->tasks, add_status, report);
    return report;
}

static void extend(RwExecutor *executor, const char *name, double seconds)
{
    rw_task_extend(g_hash_table_lookup(((Local *)executor)->tasks, name), seconds);
}

static void free_local(RwExecutor *executor)
{
    g_autofree Local *local = (Local *)executor;
    g_hash_table_unref(local->tasks);
    rw_message_free(local->unmet);
    if (local->host.cgroups.subtree != NULL)
        rmdir(local->host.cgroups.subtree); /* the kernel refuses while a task is in it */
    g_free(local->host.cgroups.subtree);
    g_free(local->host.cgroups.v1_memory);
    rw_message_free(executor->enforcement);
}

static void choose_enforcement(RwTaskHost *host, const char *cgroup_parent)
{
    g_autofree char *home = g_get_current_dir();
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, home, -1);
    g_autofree char *name = g_strdup_printf("rankwise-%.12s", digest);
    g_autoptr(GError) error = NULL;
    Rw__Enforcement *enforcement = host->executor.enforcement = RW_NEW(enforcement);

    host->cgroups.v1_memory = rw_subtree_find_v1_memory();
    host->cgroups.subtree = rw_subtree_open(cgroup_parent, name, &error);
    if (host->cgroups.subtree == NULL)
        rw_set_string(&enforcement->reason, error->message);
    else if (rw_cgroup_is_v2(host->cgroups.subtree))
        enforcement->kind = RW__ENFORCEMENT__KIND__CGROUP_V2;
    else
        enforcement->kind = RW__ENFORCEMENT__KIND__CGROUP_V1;
}

RwExecutor *rw_local_executor_new(RwTopology *topology, RwUsage *usage, const char *cgroup_parent)
{
    Local *local = g_new(Local, 1);
    *local = (Local){
        {{assign, tick, report, free_local, extend}, topology, usage},
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rw_task_free),
    };
    choose_enforcement(&local->host, cgroup_parent);

    g_autoptr(GDir) folders = g_dir_open(RW_HOME_TASKS, 0, NULL);
    for (const char *name; folders != NULL && (name = g_dir_read_name(folders)) != NULL;) {
        RwTask *task = rw_task_adopt(&local->host, name);
        if (task != NULL)
            g_hash_table_insert(local->tasks, g_strdup(name), task);
    }
    return &local->host.executor;
}
