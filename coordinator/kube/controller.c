#include "coordinator/kube/controller.h"

#include "common/error.h"
#include "common/file.h"
#include "coordinator/kube/gang.h"
#include "coordinator/kube/lease.h"
#include "coordinator/kube/logs.h"
#include "coordinator/kube/loss.h"
#include "coordinator/kube/mpijob.h"
#include "coordinator/kube/seal.h"
#include "coordinator/kube/writes.h"

enum {
    /* For agents to come back after a restart, so that jobs are not sized for the first of them. */
    SETTLE_SECONDS = 5,
    SYNC_SECONDS = 300,
    /* Replies and reports get their turn between batches. */
    BATCH_MICROSECONDS = 20000,
};

typedef struct {
    RwRunner runner;
    RwDesk desk;
    GHashTable *works; /* ID -> RwWork */
    RwKubeWatch *lease;
    RwLogs *logs;
    Rw__Task *pinned; /* owns the pods of the task that was filled last */
    guint tick;
    guint operators;
} Controller;

static RwWork *find_work(const Controller *controller, const char *key)
{
    g_autofree char *id = rw_work_id_in_key(key);
    return g_hash_table_lookup(controller->works, id);
}

static RwWork *touch_work(Controller *controller, const char *id)
{
    RwWork *work = g_hash_table_lookup(controller->works, id);
    if (work == NULL && (work = rw_work_new(&controller->desk, id)) != NULL)
        g_hash_table_insert(controller->works, work->id, work);
    if (work != NULL)
        rw_work_touch(work);
    return work;
}

/* With `space` NULL, in every namespace. */
static void touch_works(Controller *controller, const char *space)
{
    g_autoptr(GList) works = g_hash_table_get_values(controller->works);
    for (const GList *item = works; item != NULL; item = item->next)
        if (space == NULL || g_str_equal(((RwWork *)item->data)->space, space))
            rw_work_touch(item->data);
}

static int by_age(gconstpointer a, gconstpointer b)
{
    return strcmp(RW_TEXT_AT(*(json_t *const *)a, "metadata", "creationTimestamp"),
                  RW_TEXT_AT(*(json_t *const *)b, "metadata", "creationTimestamp"));
}

static void touch_all_of(Controller *controller, RwMirrorKind kind)
{
    g_autoptr(GPtrArray) objects = rw_mirror_list(controller->desk.mirror, kind);
    g_ptr_array_sort(objects, by_age);
    RW_EACH (json_t, object, objects) {
        g_autofree char *id = rw_work_id_of(kind, object);
        if (id != NULL)
            touch_work(controller, id);
    }
}

static bool is_gang(const RwWork *work)
{
    return g_str_equal(work->uid, RW_GANG_UID);
}

static void sync_next(Controller *controller)
{
    RwWork *work = g_queue_pop_head(&controller->desk.due);
    work->is_due = false;
    if (work->job != NULL && rw_job_has_ended(work->job->record))
        return; /* until that is stored */
    bool goes_on = is_gang(work) ? rw_gang_sync(work) : rw_mpijob_sync(work);
    if (!goes_on && work->job == NULL && work->calls == 0 && !work->is_due)
        g_hash_table_remove(controller->works, work->id);
}

static void flush(Controller *controller)
{
    if (rw_stock_flush(controller->desk.stock, rw_now()))
        rw_engine_touch(controller->desk.engine);
}

static gboolean drain(gpointer data)
{
    Controller *controller = data;
    RwDesk *desk = &controller->desk;
    gint64 deadline = g_get_monotonic_time() + BATCH_MICROSECONDS;
    while (desk->due.length > 0 && g_get_monotonic_time() < deadline)
        sync_next(controller);
    flush(controller);
    g_source_set_ready_time(desk->drain, rw_desk_rouse(desk));
    return G_SOURCE_CONTINUE;
}

/* An array's parent goes through all its members, so it hears of them in batches. A gang takes
 * its size and its end from the MPIJob or batch Job of its name. */
static void wake_relatives(Controller *controller, const json_t *object)
{
    const json_t *owner = rw_object_controller(object);
    g_autofree char *parent = g_strjoin("/", RW_SPACE_OF(object), RW_TEXT_AT(owner, "name"),
                                        RW_TEXT_AT(owner, "uid"), NULL);
    g_autofree char *gang =
        g_strjoin("/", RW_SPACE_OF(object), RW_NAME_OF(object), RW_GANG_UID, NULL);
    RwWork *work = g_hash_table_lookup(controller->works, gang)
                       ?: g_hash_table_lookup(controller->works, parent);
    if (work != NULL)
        rw_work_wake(work, 0.2 + 1e-4 * g_hash_table_size(controller->works));
}

static void notice_work(Controller *controller, RwMirrorKind kind, json_t *before, json_t *after)
{
    g_autofree char *id = rw_work_id_of(kind, after ?: before);
    g_autofree char *old_id = before != NULL ? rw_work_id_of(kind, before) : NULL;
    RwWork *work = id != NULL ? touch_work(controller, id) : NULL;
    if (work != NULL && !is_gang(work))
        rw_mpijob_notice(work, kind, before, after);
    if (old_id != NULL && g_strcmp0(id, old_id) != 0)
        touch_work(controller, old_id);
    if (kind != RW_MIRROR_PODS)
        wake_relatives(controller, after ?: before);
}

/* What becomes of a gang is for its own controller to say. */
static void notice_node(Controller *controller, const json_t *before, const json_t *after)
{
    const char *fate = rw_loss_fate(before, after);
    const RwNode *node = rw_cluster_find(controller->desk.cluster, RW_NAME_OF(before));
    if (fate == NULL || node == NULL)
        return;
    RW_EACH (RwJob, job, node->jobs) {
        RwWork *work = find_work(controller, job->record->key);
        if (work != NULL && !is_gang(work))
            rw_loss_suffer(work, node->name, fate);
    }
}

static void on_changed(RwMirrorKind kind, json_t *before, json_t *after, void *data)
{
    Controller *controller = data;
    RwDesk *desk = &controller->desk;
    if (desk->recovering)
        return;
    if (kind == RW_MIRROR_NODES)
        notice_node(controller, before, after);
    rw_stock_notice(desk->stock, kind, before, after);
    g_source_set_ready_time(desk->drain, 0);
    if (kind == RW_MIRROR_PODS || kind == RW_MIRROR_JOBS || kind == RW_MIRROR_MPIJOBS) {
        rw_writes_notice(desk, kind, after ?: before);
        notice_work(controller, kind, before, after);
    } else if (kind == RW_MIRROR_QUOTAS) {
        touch_works(controller, RW_SPACE_OF(after ?: before));
    } else if (kind == RW_MIRROR_NODES && rw_node_object_is_ready(before) &&
               !rw_node_object_is_ready(after)) {
        touch_works(controller, NULL);
    } else if (controller->operators != rw_mirror_count_operators(desk->mirror)) {
        controller->operators = rw_mirror_count_operators(desk->mirror);
        touch_all_of(controller, RW_MIRROR_MPIJOBS);
    }
}

static void take_event(Controller *controller, const Rw__JobEvent *event)
{
    RwJob *job = rw_core_find(controller->desk.core, event->job);
    RwWork *work = find_work(controller, job->record->key);
    if (work == NULL || work->job != job)
        return;
    if (event->kind_case == RW__JOB_EVENT__KIND_ENDED) {
        rw_work_condemn(work, "MPIJobCancelled", "%s", event->ended->reason);
        work->job = NULL;
    }
    rw_work_touch(work);
}

static void on_stored(const RwEffects *effects, void *data)
{
    Controller *controller = data;
    RwDesk *desk = &controller->desk;
    RW_EACH (Rw__JobEvent, event, effects->events)
        take_event(controller, event);
    for (RwWork *work; (work = g_queue_pop_head(&desk->unweighed)) != NULL;) {
        work->weighed = true;
        rw_work_touch(work);
    }
}

/* Jobs that were just submitted have been retracted, and are submitted again. */
static void on_failed(const GError *error G_GNUC_UNUSED, void *data)
{
    Controller *controller = data;
    g_autoptr(GPtrArray) jobs = rw_core_list(controller->desk.core);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    RW_EACH (RwJob, job, jobs)
        g_hash_table_add(kept, job);
    g_autoptr(GList) works = g_hash_table_get_values(controller->works);
    for (const GList *item = works; item != NULL; item = item->next) {
        RwWork *work = item->data;
        if (work->job != NULL && !g_hash_table_contains(kept, work->job)) {
            work->job = NULL;
            rw_work_stumble(work, "FailedCreate", "the coordinator cannot store jobs");
        }
    }
}

static void settle(Controller *controller)
{
    RwDesk *desk = &controller->desk;
    if (desk->settled)
        return;
    g_autoptr(GPtrArray) nodes = rw_mirror_list(desk->mirror, RW_MIRROR_NODES);
    if (desk->cluster->nodes->len < nodes->len && rw_now() < desk->start_time + SETTLE_SECONDS)
        return;
    desk->settled = true;
    touch_all_of(controller, RW_MIRROR_MPIJOBS);
    touch_works(controller, NULL);
}

static gboolean on_tick(gpointer controller)
{
    settle(controller);
    flush(controller);
    return G_SOURCE_CONTINUE;
}

static bool prepare(RwRunner *runner G_GNUC_UNUSED, Rw__SubmitJobRequest *submission G_GNUC_UNUSED,
                    GError **error)
{
    return rw_fail(error, RW_ERROR_REFUSED, "in a cluster a job is an MPIJob: use kubectl apply");
}

static void fill_task(RwRunner *runner, const RwJob *job, Rw__Task *task)
{
    Controller *controller = (Controller *)runner;
    RW_REPLACE(controller->pinned, RW_NEW(task));
    rw_stock_list_pods(controller->desk.stock, job, task->share->node, controller->pinned);
    task->n_pods = controller->pinned->n_pods;
    task->pods = controller->pinned->pods;
}

static void fill_assignment(RwRunner *runner, const RwNode *node, Rw__Assignment *assignment)
{
    assignment->shared_threads = rw_stock_shared_threads(((Controller *)runner)->desk.stock, node);
}

static void tell_once(RwWork *work, const RwNode *node, const char *reason, const char *message)
{
    g_autofree char *text = g_strdup_printf("On %s: %s", node->name, message);
    g_autoptr(GPtrArray) pods =
        is_gang(work) ? rw_mirror_pods_of(work->desk->mirror, work->id) : NULL;
    const json_t *object = pods != NULL         ? (pods->len > 0 ? pods->pdata[0] : NULL)
                           : work->spec != NULL ? work->spec->object
                                                : NULL;
    if (object != NULL)
        rw_work_tell(work, object, is_gang(work) ? "Pod" : "MPIJob", reason, text);
}

static void task_reported(RwRunner *runner, RwJob *job, const RwNode *node,
                          const Rw__TaskStatus *status)
{
    RwWork *work = find_work((Controller *)runner, job->record->key);
    g_autofree char *lent = g_strdup_printf(
        "other pods share the job's CPUs %s, as the node has too few others", status->lent_cpus);
    if (work != NULL && *status->problem != '\0')
        tell_once(work, node, "NotPinned", status->problem);
    if (work != NULL && *status->lent_cpus != '\0')
        tell_once(work, node, "CoresShared", lent);
    if (work != NULL && status->repairs > 0)
        tell_once(work, node, "CpusetRepaired", "something changed a cpuset, which was put right");
}

static void node_joined(RwRunner *runner, RwNode *node)
{
    Controller *controller = (Controller *)runner;
    rw_stock_notice_join(controller->desk.stock, node);
    g_source_set_ready_time(controller->desk.drain, 0);
    settle(controller);
}

static bool let_node_go(RwRunner *runner, const RwNode *node)
{
    Controller *controller = (Controller *)runner;
    if (rw_mirror_get(controller->desk.mirror, RW_MIRROR_NODES, NULL, node->name) != NULL)
        return false;
    flush(controller); /* or the stock would still point to it */
    return true;
}

static Rw__LogChunk *read_log(RwRunner *runner, const Rw__Job *job, uint64_t offset, GError **error)
{
    return rw_logs_read(((Controller *)runner)->logs, job, offset, error);
}

static void free_controller(RwRunner *runner)
{
    Controller *controller = (Controller *)runner;
    RwDesk *desk = &controller->desk;
    rw_engine_unobserve(desk->engine, controller);
    g_clear_handle_id(&controller->tick, g_source_remove);
    g_clear_pointer(&controller->lease, rw_kube_watch_free);
    rw_logs_free(controller->logs);
    g_hash_table_unref(desk->writes);
    g_hash_table_unref(controller->works);
    g_sequence_free(desk->asleep);
    g_source_destroy(desk->drain);
    g_source_unref(desk->drain);
    rw_stock_free(desk->stock);
    rw_mirror_free(desk->mirror);
    g_free(desk->seal_key);
    json_decref(desk->shim);
    json_decref(desk->shim_times);
    rw_message_free(controller->pinned);
    g_free(controller);
}

static gboolean dispatch(GSource *source G_GNUC_UNUSED, GSourceFunc callback, gpointer data)
{
    return callback(data);
}

static GSource *make_drain(Controller *controller)
{
    static GSourceFuncs calls = {.dispatch = dispatch};
    GSource *source = g_source_new(&calls, sizeof *source);
    g_source_set_callback(source, drain, controller, NULL);
    g_source_attach(source, NULL);
    return source;
}

static void recover(Controller *controller)
{
    RwDesk *desk = &controller->desk;
    g_autoptr(GPtrArray) jobs = rw_core_list(desk->core);
    RW_EACH (RwJob, job, jobs) {
        g_autofree char *id = rw_work_id_in_key(job->record->key);
        RwWork *work = touch_work(controller, id);
        if (work != NULL)
            work->job = job;
    }
    touch_all_of(controller, RW_MIRROR_MPIJOBS);
    touch_all_of(controller, RW_MIRROR_PODS);
    for (guint count = desk->due.length; count > 0; count--)
        sync_next(controller);
    desk->recovering = false;
    desk->start_time = rw_now();
    controller->operators = rw_mirror_count_operators(desk->mirror);
}

static bool await_mirror(Controller *controller, GError **error)
{
    for (double deadline = rw_now() + SYNC_SECONDS; rw_now() < deadline;) {
        if (rw_mirror_is_synced(controller->desk.mirror))
            return true;
        g_main_context_iteration(NULL, TRUE);
    }
    return rw_fail(error, RW_ERROR_UNAVAILABLE, "cannot read the cluster; see the warnings above");
}

RwRunner *rw_controller_new(RwEngine *engine, RwKube *kube, const RwKubeSettings *settings,
                            GError **error)
{
    static const RwObserver observer = {on_stored, on_failed};
    g_autofree char *shim = rw_sibling_program("rankwise-shim");
    Controller *controller = g_new0(Controller, 1);
    g_autoptr(RwRunner) runner = &controller->runner;
    RwDesk *desk = &controller->desk;
    *runner = (RwRunner){prepare,
                         fill_task,
                         task_reported,
                         read_log,
                         free_controller,
                         .node_joined = node_joined,
                         .fill_assignment = fill_assignment,
                         .let_node_go = let_node_go,
                         .epoch = rw_store_epoch(rw_engine_store(engine))};
    *desk = (RwDesk){engine,
                     rw_engine_core(engine),
                     rw_core_cluster(rw_engine_core(engine)),
                     kube,
                     settings,
                     rw_mirror_new(kube, on_changed, controller),
                     .shim_times = json_object(),
                     .writes = rw_writes_new(),
                     .asleep = g_sequence_new(NULL),
                     .drain = make_drain(controller),
                     .recovering = true};
    desk->stock = rw_stock_new(desk->core, desk->mirror);
    controller->works =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)rw_work_free);
    controller->logs = rw_logs_new(desk);
    if ((desk->shim = rw_binding_shim_new(shim, error)) == NULL ||
        (controller->lease = rw_lease_take(kube, &runner->epoch, error)) == NULL ||
        (desk->seal_key = rw_seal_fetch_key(kube, error)) == NULL ||
        !await_mirror(controller, error))
        return NULL;

    rw_engine_observe(engine, &observer, controller);
    recover(controller);
    controller->tick = g_timeout_add_seconds(1, on_tick, controller);
    return g_steal_pointer(&runner);
}
