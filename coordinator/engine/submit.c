#include "coordinator/engine/submit.h"

#include "common/array.h"
#include "common/error.h"
#include "coordinator/core/queue/holds.h"

/* The members of an array all wait for the same things, so each is looked up once. Both tables lead
 * to the reason why waiting is hopeless, which is empty if it is not. */
typedef struct {
    RwEngine *engine;
    GHashTable *jobs;    /* by ID */
    GHashTable *batches; /* by name */
} Awaited;

char *rw_engine_find_key(RwEngine *engine, const char *key)
{
    if (*key == '\0')
        return NULL;
    const RwJob *job = rw_core_find_by_key(rw_engine_core(engine), key);
    return job != NULL ? g_strdup(job->record->id)
                       : rw_store_find_key(rw_engine_store(engine), key);
}

/* The ID of the job that runs this one again, or NULL. */
static char *find_rerun(RwEngine *engine, const char *id)
{
    g_autofree char *key = g_strconcat(RW_RERUN_KEY, id, NULL);
    return rw_engine_find_key(engine, key);
}

/* The core deals with the jobs that it still has. */
static char *judge_job(RwEngine *engine, const char *id, GError **error)
{
    if (rw_core_find(rw_engine_core(engine), id) != NULL)
        return g_strdup("");
    rw_auto Rw__Job *record = rw_store_read_job(rw_engine_store(engine), id, error);
    if (record == NULL)
        return NULL;
    return record->state == RW__JOB__STATE__SUCCEEDED ? g_strdup("")
                                                      : rw_holds_explain_hopeless(record);
}

static char *judge_batch(RwEngine *engine, const Rw__Job *waiting)
{
    g_autoptr(GPtrArray) failures = rw_store_list_failures(rw_engine_store(engine), waiting->owner,
                                                           waiting->request->after_batch);
    RW_EACH (char, id, failures) {
        g_autofree char *rerun = find_rerun(engine, id);
        if (rerun == NULL)
            return judge_job(engine, id, NULL) ?: g_strdup("never started: a record is damaged");
    }
    return g_strdup("");
}

static bool look_up_job(Awaited *awaited, char **id, GError **error)
{
    if (g_hash_table_contains(awaited->jobs, *id))
        return true;
    for (char *rerun; (rerun = find_rerun(awaited->engine, *id)) != NULL;)
        rw_take_string(id, rerun);
    char *hopeless = judge_job(awaited->engine, *id, error);
    if (hopeless != NULL)
        g_hash_table_replace(awaited->jobs, g_strdup(*id), hopeless);
    return hopeless != NULL;
}

/* Waiting for a misspelt name would not be waiting at all. */
static bool check_batch(RwEngine *engine, const char *owner, const char *name, GError **error)
{
    RW_EACH (Rw__JobEvent, event, rw_core_effects(rw_engine_core(engine))->events)
        if (event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED &&
            g_str_equal(event->submitted->request->batch, name) &&
            g_str_equal(event->submitted->owner, owner))
            return true;
    return rw_store_check_batch(rw_engine_store(engine), owner, name, error);
}

static bool look_up(Awaited *awaited, Rw__JobEvent__Submitted *submission, GError **error)
{
    Rw__Request *request = submission->request;
    const char *batch = request->after_batch;
    for (size_t i = 0; i < request->n_after; i++)
        if (!look_up_job(awaited, &request->after[i], error))
            return rw_fail_within(error, "after: ");
    if (*batch == '\0' || g_hash_table_contains(awaited->batches, batch))
        return true;
    g_hash_table_insert(awaited->batches, g_strdup(batch), NULL);
    return check_batch(awaited->engine, submission->owner, batch, error) ||
           rw_fail_within(error, "after-batch: ");
}

/* Only once all are made, since some may be reruns that make up for a batch's failures. */
static const char *find_hopeless(Awaited *awaited, const Rw__Job *record)
{
    const char *batch = record->request->after_batch;
    RW_EACH_FIELD (char, id, record->request, after) {
        const char *hopeless = g_hash_table_lookup(awaited->jobs, id);
        if (*hopeless != '\0')
            return hopeless;
    }
    if (*batch != '\0' && g_hash_table_lookup(awaited->batches, batch) == NULL)
        g_hash_table_insert(awaited->batches, g_strdup(batch),
                            judge_batch(awaited->engine, record));
    return g_hash_table_lookup(awaited->batches, batch) ?: "";
}

GPtrArray *rw_engine_submit_all(RwEngine *engine, Rw__JobEvent__Submitted **submissions,
                                size_t count, size_t *refused, GError **error)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    Awaited awaited = {engine, by_id, by_name};
    RwCore *core = rw_engine_core(engine);
    uint64_t first = rw_core_next_serial(core);
    double now = rw_now();

    for (size_t i = 0; i < count; i++) {
        RwJob *job = look_up(&awaited, submissions[i], error)
                         ? rw_core_submit(core, submissions[i], now, error)
                         : NULL;
        if (job == NULL) {
            rw_core_retract_submissions(core, first);
            *refused = i;
            return NULL;
        }
        g_ptr_array_add(jobs, job);
    }
    RW_EACH (RwJob, job, jobs) {
        const char *hopeless = find_hopeless(&awaited, job->record);
        if (*hopeless != '\0')
            rw_core_give_up(core, job, hopeless, now);
    }
    return g_steal_pointer(&jobs);
}

RwJob *rw_engine_submit(RwEngine *engine, Rw__JobEvent__Submitted *submission, GError **error)
{
    size_t refused;
    g_autoptr(GPtrArray) jobs = rw_engine_submit_all(engine, &submission, 1, &refused, error);
    return jobs != NULL ? jobs->pdata[0] : NULL;
}
