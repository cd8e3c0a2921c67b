#include "coordinator/engine/engine.h"

#include "common/error.h"
#include "coordinator/core/power/budget.h"
#include "coordinator/engine/efficiency.h"
#include "coordinator/store/shares.h"

enum {
    /* Time alone changes decisions: jobs overrun their estimates, and outside load moves. */
    IDLE_TURN_MS = 1000,
    /* A pass is followed by a rest of twice its time, but of a millisecond for so many nodes at
     * most. Otherwise a large cluster's reports would keep one running for ever. */
    NODES_PER_REST_MS = 50,
};

typedef struct {
    const RwObserver *calls;
    void *data;
} Observer;

struct RwEngine {
    RwStore *store;
    RwCore *core;
    GArray *observers;
    guint next_turn;
    bool turn_is_due;
    bool failing;
    RwHistory *history;
    guint next_record;
    double turn_seconds, pass_seconds;
    gint64 rest_end; /* monotonic */
};

static gboolean record_history(gpointer data)
{
    RwEngine *engine = data;
    rw_history_record(engine->history, engine->core, rw_now());
    return G_SOURCE_CONTINUE;
}

RwEngine *rw_engine_open(const char *database, GError **error)
{
    g_autoptr(RwStore) store = rw_store_open(database, error);
    RwCore *core = store != NULL ? rw_store_load(store, error) : NULL;
    if (core == NULL)
        return NULL;
    rw_shares_restore(store, rw_core_owners(core), rw_now());
    RwEngine *engine = g_new(RwEngine, 1);
    *engine =
        (RwEngine){g_steal_pointer(&store), core, g_array_new(FALSE, FALSE, sizeof(Observer))};
    engine->history = rw_history_new();
    engine->next_record = g_timeout_add_seconds(RW_HISTORY_STEP_SECONDS, record_history, engine);
    return engine;
}

void rw_engine_free(RwEngine *engine)
{
    g_clear_handle_id(&engine->next_turn, g_source_remove);
    g_source_remove(engine->next_record);
    rw_history_free(engine->history);
    g_array_unref(engine->observers);
    rw_core_free(engine->core);
    rw_store_free(engine->store);
    g_free(engine);
}

RwCore *rw_engine_core(const RwEngine *engine)
{
    return engine->core;
}

RwStore *rw_engine_store(const RwEngine *engine)
{
    return engine->store;
}

RwHistory *rw_engine_history(const RwEngine *engine)
{
    return engine->history;
}

double rw_engine_turn_seconds(const RwEngine *engine)
{
    return engine->turn_seconds;
}

double rw_engine_pass_seconds(const RwEngine *engine)
{
    return engine->pass_seconds;
}

void rw_engine_observe(RwEngine *engine, const RwObserver *observer, void *data)
{
    g_array_append_vals(engine->observers, &(Observer){observer, data}, 1);
}

void rw_engine_observe_first(RwEngine *engine, const RwObserver *observer, void *data)
{
    g_array_prepend_vals(engine->observers, &(Observer){observer, data}, 1);
}

void rw_engine_unobserve(RwEngine *engine, void *data)
{
    for (guint i = engine->observers->len; i-- > 0;)
        if (g_array_index(engine->observers, Observer, i).data == data)
            g_array_remove_index(engine->observers, i);
}

static void notify(RwEngine *engine, const GError *error)
{
    for (guint i = 0; i < engine->observers->len; i++) {
        const Observer *observer = &g_array_index(engine->observers, Observer, i);
        if (error == NULL)
            observer->calls->stored(rw_core_effects(engine->core), observer->data);
        else if (observer->calls->failed != NULL)
            observer->calls->failed(error, observer->data);
    }
}

/* Returns whether a pass is still wanted. */
static bool run_pass(RwEngine *engine, double now)
{
    gint64 start = g_get_monotonic_time();
    engine->pass_seconds = 0;
    if (start < engine->rest_end) {
        rw_core_pass_on_failures(engine->core, now);
        return true;
    }
    bool unfinished = rw_core_schedule(engine->core, now);
    gint64 end = g_get_monotonic_time();
    gint64 longest = rw_core_cluster(engine->core)->nodes->len / NODES_PER_REST_MS * 1000L;
    engine->pass_seconds = (double)(end - start) / G_USEC_PER_SEC;
    gint64 rest = unfinished ? (end - start) / 4 : 2 * (end - start);
    engine->rest_end = end + MIN(rest, longest);
    return unfinished;
}

static guint rest_left_ms(const RwEngine *engine)
{
    return (guint)(MAX(engine->rest_end - g_get_monotonic_time() + 999, 0) / 1000);
}

static gboolean take_turn(gpointer data)
{
    RwEngine *engine = data;
    g_autoptr(GError) error = NULL;
    engine->next_turn = 0;
    engine->turn_is_due = false;

    gint64 start = g_get_monotonic_time();
    double now = rw_now();
    bool wants_pass = run_pass(engine, now);
    if (rw_store_commit(engine->store, rw_core_effects(engine->core), &error)) {
        engine->turn_seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
        notify(engine, NULL);
        rw_core_settle(engine->core);
    } else {
        if (!engine->failing)
            g_warning("cannot store jobs, and will keep trying: %s", error->message);
        rw_core_retract_submissions(engine->core, 0);
        notify(engine, error);
    }
    engine->failing = error != NULL;
    if (engine->next_turn == 0 && wants_pass && !engine->failing)
        engine->next_turn = g_timeout_add(rest_left_ms(engine), take_turn, engine);
    if (engine->next_turn == 0 && (engine->failing || rw_core_has_queue(engine->core) ||
                                   rw_budget_binds(rw_core_cluster(engine->core)->budget) ||
                                   rw_core_next_chance(engine->core, now) < G_MAXDOUBLE))
        engine->next_turn = g_timeout_add(IDLE_TURN_MS, take_turn, engine);
    return G_SOURCE_REMOVE;
}

void rw_engine_touch(RwEngine *engine)
{
    if (engine->turn_is_due)
        return;
    g_clear_handle_id(&engine->next_turn, g_source_remove);
    engine->turn_is_due = true;
    engine->next_turn = g_idle_add_full(G_PRIORITY_DEFAULT, take_turn, engine, NULL);
}

RwNode *rw_engine_find_node(const RwEngine *engine, const char *name, GError **error)
{
    RwNode *node = rw_cluster_find(rw_core_cluster(engine->core), name);
    if (node == NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "there is no node '%s'", name);
    return node;
}

static Rw__Job *describe(RwEngine *engine, const char *id, GError **error)
{
    const RwJob *job = rw_core_find(engine->core, id);
    if (job != NULL)
        return rw_core_describe(engine->core, job, rw_now());
    rw_auto Rw__Job *record = rw_store_read_job(engine->store, id, error);
    return record != NULL ? rw_record_publish(record) : NULL;
}

Rw__Job *rw_engine_describe(RwEngine *engine, const char *id, GError **error)
{
    Rw__Job *job = describe(engine, id, error);
    if (job != NULL)
        rw_efficiency_assess(job);
    return job;
}
