#include "coordinator/engine/view.h"

#include "coordinator/engine/summary.h"

enum {
    KEPT_ENDED = 1000,
    EXPLAINED = 100, /* waiting jobs that have a reason */
    LISTED = 10000,  /* waiting jobs that have a row */
    /* Nodes and running jobs also change without an event. A refresh looks at so many of each. */
    LOOKED_AT = 250,
    FRESH_MICROSECONDS = 200000,
    /* A slow refresh is followed by a pause this many times as long. */
    PAUSE_FACTOR = 10,
    LONGEST_PAUSE_MICROSECONDS = 1000000,
};

typedef struct {
    void *message;
    GBytes *packed;
    uint64_t version;
    uint64_t listed; /* the refresh that last found the job in the queue */
} Row;

struct RwView {
    RwEngine *engine;
    GHashTable *nodes, *jobs; /* of Row, by name and by ID */
    Row queue;
    GQueue ended;            /* IDs, oldest first */
    GHashTable *dirty;       /* a set of the IDs of unfinished jobs whose rows may be out of date */
    GHashTable *dirty_nodes; /* likewise, of names */
    uint64_t version, refreshes;
    uint64_t oldest; /* a watcher from before this has missed rows that are gone */
    gint64 fresh_until;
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
    Row fresh = {message, rw_message_pack(message), view->version + 1, row->listed};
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

static void mark_node(gpointer node, gpointer value G_GNUC_UNUSED, gpointer view)
{
    g_hash_table_add(((RwView *)view)->dirty_nodes, g_strdup(((RwNode *)node)->name));
}

static void on_stored(const RwEffects *effects, void *data)
{
    RwView *view = data;
    g_hash_table_foreach(effects->nodes, mark_node, view);
    RW_EACH (Rw__JobEvent, event, effects->events) {
        if (event->kind_case == RW__JOB_EVENT__KIND_ENDED)
            note_end(view, rw_core_find(core_of(view), event->job)->record);
        else if (g_hash_table_contains(view->jobs, event->job))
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
                     .dirty_nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .version = 1,
                     .oldest = 1};
    g_autoptr(GPtrArray) ended = rw_store_list_ended(rw_engine_store(engine), KEPT_ENDED);
    RW_EACH (char, id, ended) {
        rw_auto Rw__Job *record = rw_store_read_job(rw_engine_store(engine), id, NULL);
        if (record != NULL)
            note_end(view, record);
    }
    rw_engine_observe_first(engine, &observer, view);
    return view;
}

void rw_view_free(RwView *view)
{
    rw_engine_unobserve(view->engine, view);
    g_hash_table_unref(view->nodes);
    g_hash_table_unref(view->jobs);
    g_hash_table_unref(view->dirty);
    g_hash_table_unref(view->dirty_nodes);
    g_queue_clear_full(&view->ended, g_free);
    row_clear(&view->queue);
    g_free(view);
}

/* Fills in what `queue` says of those that are left out. */
static GPtrArray *list_waiting(const RwCore *core, Rw__Changes__Queue *queue, double now)
{
    size_t length = rw_core_count(core) - rw_core_cluster(core)->holders->len;
    if (length > LISTED) {
        queue->length = (uint32_t)length;
        queue->first_submit_time = rw_core_oldest_waiting(core)->record->submit_time;
    }
    return rw_core_list_waiting(core, LISTED, now);
}

static void note_outlook(RwView *view, const RwJob *job, double now)
{
    Rw__JobSummary *summary = rw_summarize_record(job->record, rw_core_cluster(core_of(view)));
    rw_summary_add_outlook(summary, core_of(view), job, now);
    update(view, row_of(view->jobs, job->record->id), summary);
}

static bool is_outdated(const RwView *view, const RwJob *job)
{
    return g_hash_table_remove(view->dirty, job->record->id) ||
           !g_hash_table_contains(view->jobs, job->record->id);
}

/* Whether it is the turn of this one of `count` things, which are looked at `most` at a time. */
static bool is_due(const RwView *view, guint index, guint count, guint most)
{
    guint rounds = (count + most - 1) / most;
    return index % rounds == view->refreshes % rounds;
}

/* Each reason takes a look at every node. A job loses its reason if it falls back. */
static void refresh_queue(RwView *view, double now)
{
    guint nodes = rw_core_cluster(core_of(view))->nodes->len;
    guint most = MAX(EXPLAINED * LOOKED_AT / MAX(nodes, 1), 1);
    Rw__Changes__Queue *queue = RW_NEW(changes__queue);
    g_autoptr(GPtrArray) waiting = list_waiting(core_of(view), queue, now);
    queue->jobs = g_new(char *, waiting->len);
    RW_EACH (RwJob, job, waiting) {
        guint index = queue->n_jobs++;
        queue->jobs[index] = g_strdup(job->record->id);
        bool outdated = is_outdated(view, job);
        Row *row = row_of(view->jobs, job->record->id);
        row->listed = view->refreshes;
        if (index < EXPLAINED && (index < most || is_due(view, index, EXPLAINED, most)))
            note_outlook(view, job, now);
        else if (outdated || (index >= EXPLAINED && *((Rw__JobSummary *)row->message)->reason))
            note_record(view, job->record);
    }
    update(view, &view->queue, queue);
}

/* Watchers go by the queue, and need not be told. */
static gboolean is_unlisted(gpointer id G_GNUC_UNUSED, gpointer data, gpointer view)
{
    const Row *row = data;
    return row->listed != ((RwView *)view)->refreshes &&
           ((Rw__JobSummary *)row->message)->state == RW__JOB__STATE__QUEUED;
}

static void refresh_jobs(RwView *view, double now)
{
    const GPtrArray *holders = rw_core_cluster(core_of(view))->holders;
    refresh_queue(view, now);
    for (guint i = 0; i < holders->len; i++) {
        const RwJob *job = holders->pdata[i];
        if (is_outdated(view, job) || is_due(view, job->serial, holders->len, LOOKED_AT))
            note_outlook(view, job, now);
    }
    g_hash_table_foreach_remove(view->jobs, is_unlisted, view);
}

static void refresh_nodes(RwView *view, double now)
{
    const GPtrArray *nodes = rw_core_cluster(core_of(view))->nodes;
    RW_EACH (RwNode, node, nodes) {
        Row *row = row_of(view->nodes, node->name);
        const Rw__NodeSummary *shown = row->message;
        if (g_hash_table_remove(view->dirty_nodes, node->name) || shown == NULL ||
            shown->online != node->online || shown->drained != node->drained ||
            is_due(view, node->index, nodes->len, LOOKED_AT))
            update(view, row, rw_summarize_node(node, now));
    }
    if (g_hash_table_size(view->nodes) > nodes->len)
        drop_rows(view, view->nodes, is_gone);
}

static void refresh(RwView *view)
{
    gint64 start = g_get_monotonic_time();
    if (start < view->fresh_until)
        return;
    double now = rw_now();
    view->refreshes++;
    refresh_nodes(view, now);
    refresh_jobs(view, now);
    gint64 end = g_get_monotonic_time();
    view->fresh_until =
        end + CLAMP(PAUSE_FACTOR * (end - start), FRESH_MICROSECONDS, LONGEST_PAUSE_MICROSECONDS);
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
