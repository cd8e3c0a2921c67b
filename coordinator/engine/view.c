#include "coordinator/engine/view.h"

#include "coordinator/engine/summary.h"

enum {
    KEPT_ENDED = 1000,
    EXPLAINED = 100, /* waiting jobs that have a reason */
    FRESH_MICROSECONDS = 200000,
};

typedef struct {
    void *message;
    GBytes *packed;
    uint64_t version;
} Row;

struct RwView {
    RwEngine *engine;
    GHashTable *nodes, *jobs; /* of Row, by name and by ID */
    Row queue;
    GQueue ended;      /* IDs, oldest first */
    GHashTable *dirty; /* a set of the IDs of unfinished jobs whose rows may be out of date */
    uint64_t version;
    uint64_t oldest; /* a watcher from before this has missed rows that are gone */
    gint64 refreshed;
};

static void row_clear(Row *row)
{
    rw_message_clear(&row->message);
    g_clear_pointer(&row->packed, g_bytes_unref);
}

static void row_free(gpointer row)
{
    row_clear(row);
    g_free(row);
}

/* Takes the message. */
static void update(RwView *view, Row *row, void *message)
{
    Row fresh = {message, rw_message_pack(message), view->version + 1};
    if (row->packed != NULL && g_bytes_equal(row->packed, fresh.packed)) {
        row_clear(&fresh);
        return;
    }
    row_clear(row);
    *row = fresh;
    view->version++;
}

static Row *row_of(GHashTable *rows, const char *key)
{
    Row *row = g_hash_table_lookup(rows, key);
    if (row == NULL) {
        row = g_new0(Row, 1);
        g_hash_table_insert(rows, g_strdup(key), row);
    }
    return row;
}

static RwCore *core_of(const RwView *view)
{
    return rw_engine_core(view->engine);
}

static void note_record(RwView *view, const Rw__Job *record)
{
    update(view, row_of(view->jobs, record->id),
           rw_summarize_record(record, rw_core_cluster(core_of(view))));
}

static void note_end(RwView *view, const Rw__Job *record)
{
    note_record(view, record);
    g_hash_table_remove(view->dirty, record->id);
    g_queue_push_tail(&view->ended, g_strdup(record->id));
    if (view->ended.length > KEPT_ENDED) {
        g_autofree char *id = g_queue_pop_head(&view->ended);
        view->oldest = MAX(view->oldest, row_of(view->jobs, id)->version);
        g_hash_table_remove(view->jobs, id);
    }
}

static void on_stored(const RwEffects *effects, void *data)
{
    RwView *view = data;
    RW_EACH (Rw__JobEvent, event, effects->events) {
        if (event->kind_case == RW__JOB_EVENT__KIND_ENDED)
            note_end(view, rw_core_find(core_of(view), event->job)->record);
        else
            g_hash_table_add(view->dirty, g_strdup(event->job));
    }
}

/* Submissions that could not be stored have been taken back, perhaps after a watcher saw them. */
static gboolean is_retracted(gpointer id, gpointer row, gpointer view)
{
    const Rw__JobSummary *job = ((Row *)row)->message;
    return job->state < RW__JOB__STATE__SUCCEEDED && rw_core_find(core_of(view), id) == NULL;
}

static gboolean is_gone(gpointer name, gpointer row G_GNUC_UNUSED, gpointer view)
{
    return rw_cluster_find(rw_core_cluster(core_of(view)), name) == NULL;
}

static void drop_rows(RwView *view, GHashTable *rows, GHRFunc should_go)
{
    if (g_hash_table_foreach_remove(rows, should_go, view) > 0)
        view->oldest = ++view->version;
}

static void on_failed(const GError *error G_GNUC_UNUSED, void *data)
{
    RwView *view = data;
    drop_rows(view, view->jobs, is_retracted);
}

RwView *rw_view_new(RwEngine *engine)
{
    static const RwObserver observer = {on_stored, on_failed};
    RwView *view = g_new(RwView, 1);
    *view = (RwView){engine,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, row_free),
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, row_free),
                     .dirty = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .version = 1,
                     .oldest = 1};
    g_autoptr(GPtrArray) ended = rw_store_list_ended(rw_engine_store(engine), KEPT_ENDED);
    RW_EACH (char, id, ended) {
        rw_auto Rw__Job *record = rw_store_read_job(rw_engine_store(engine), id, NULL);
        if (record != NULL)
            note_end(view, record);
    }
    g_autoptr(GPtrArray) unfinished = rw_core_list(core_of(view));
    RW_EACH (RwJob, job, unfinished)
        g_hash_table_add(view->dirty, g_strdup(job->record->id));
    rw_engine_observe_first(engine, &observer, view);
    return view;
}

void rw_view_free(RwView *view)
{
    rw_engine_unobserve(view->engine, view);
    g_hash_table_unref(view->nodes);
    g_hash_table_unref(view->jobs);
    g_hash_table_unref(view->dirty);
    g_queue_clear_full(&view->ended, g_free);
    row_clear(&view->queue);
    g_free(view);
}

/* Jobs without a position, such as held ones, go last. The sort is stable. */
static int by_position(gconstpointer a, gconstpointer b)
{
    uint32_t first = (*(RwJob *const *)a)->waiting.position - 1;
    uint32_t second = (*(RwJob *const *)b)->waiting.position - 1;
    return (first > second) - (first < second);
}

/* Returns the jobs that have an outlook: those that hold cores, and the head of the queue. */
static GPtrArray *refresh_queue(RwView *view)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(core_of(view));
    GPtrArray *foreseen = g_ptr_array_copy(rw_core_cluster(core_of(view))->holders, NULL, NULL);
    Rw__Changes__Queue *queue = RW_NEW(changes__queue);
    rw_core_forecast(core_of(view), rw_now());
    g_ptr_array_sort(jobs, by_position);
    RW_EACH (RwJob, job, jobs) {
        if (job->record->state != RW__JOB__STATE__QUEUED)
            continue;
        RW_APPEND(queue, jobs, g_strdup(job->record->id));
        if (queue->n_jobs <= EXPLAINED)
            g_ptr_array_add(foreseen, job);
    }
    update(view, &view->queue, queue);
    return foreseen;
}

static gboolean refresh_job(gpointer id, gpointer value G_GNUC_UNUSED, gpointer view)
{
    const RwJob *job = rw_core_find(core_of(view), id);
    if (job != NULL)
        note_record(view, job->record);
    return TRUE;
}

/* A job with an outlook stays dirty, so that it loses it if it falls back in the queue. */
static void refresh_jobs(RwView *view, double now)
{
    const RwCore *core = core_of(view);
    g_autoptr(GPtrArray) foreseen = refresh_queue(view);
    RW_EACH (RwJob, job, foreseen)
        g_hash_table_remove(view->dirty, job->record->id);
    g_hash_table_foreach_remove(view->dirty, refresh_job, view);
    RW_EACH (RwJob, job, foreseen) {
        Rw__JobSummary *summary = rw_summarize_record(job->record, rw_core_cluster(core));
        rw_summary_add_outlook(summary, core, job, now);
        update(view, row_of(view->jobs, job->record->id), summary);
        g_hash_table_add(view->dirty, g_strdup(job->record->id));
    }
}

static void refresh(RwView *view)
{
    if (g_get_monotonic_time() - view->refreshed < FRESH_MICROSECONDS)
        return;
    double now = rw_now();
    RW_EACH (RwNode, node, rw_core_cluster(core_of(view))->nodes)
        update(view, row_of(view->nodes, node->name), rw_summarize_node(node, now));
    drop_rows(view, view->nodes, is_gone);
    refresh_jobs(view, now);
    view->refreshed = g_get_monotonic_time();
}

static char *cursor_at(const RwView *view, uint64_t version)
{
    return g_strdup_printf("%" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT,
                           rw_store_epoch(rw_engine_store(view->engine)), version);
}

/* 0 for a cursor that is of no use. */
static uint64_t version_of(const RwView *view, const char *cursor)
{
    const char *dash = strchr(cursor, '-');
    uint64_t version = dash != NULL ? g_ascii_strtoull(dash + 1, NULL, 10) : 0;
    g_autofree char *ours = cursor_at(view, version);
    bool usable = g_str_equal(ours, cursor) && version >= view->oldest && version <= view->version;
    return usable ? version : 0;
}

bool rw_view_has_changed(RwView *view, const char *cursor)
{
    refresh(view);
    return version_of(view, cursor) < view->version;
}

/* Fills a repeated field with copies. */
static void *rows_since(GHashTable *rows, uint64_t version, size_t *count)
{
    GPtrArray *messages = g_ptr_array_new();
    GHashTableIter each;
    gpointer row;
    for (g_hash_table_iter_init(&each, rows); g_hash_table_iter_next(&each, NULL, &row);)
        if (((Row *)row)->version > version)
            g_ptr_array_add(messages, rw_message_copy(((Row *)row)->message));
    *count = messages->len;
    return g_ptr_array_free(messages, FALSE);
}

Rw__Changes *rw_view_read(RwView *view, const char *cursor)
{
    refresh(view);
    uint64_t since = version_of(view, cursor);
    Rw__Changes *changes = RW_NEW(changes);
    rw_take_string(&changes->cursor, cursor_at(view, view->version));
    changes->whole = since == 0;
    changes->time = rw_now();
    changes->nodes = rows_since(view->nodes, since, &changes->n_nodes);
    changes->jobs = rows_since(view->jobs, since, &changes->n_jobs);
    if (view->queue.version > since)
        changes->queue = rw_message_copy(view->queue.message);
    return changes;
}
