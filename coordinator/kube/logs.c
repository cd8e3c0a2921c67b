#include "coordinator/kube/logs.h"

#include "common/error.h"

enum {
    CHUNK_BYTES = 1 << 20,
    /* The API can only give a log from its start, so one fetch serves many chunks. */
    AHEAD_BYTES = 16 << 20,
    KEPT_SECONDS = 5,
};

struct RwLogs {
    RwDesk *desk;
    GHashTable *fetches; /* a job's ID -> Fetch */
};

typedef struct {
    RwLogs *logs;
    char *id;
    uint64_t limit;
    GBytes *text;
    GError *error;
    guint timer; /* set once it is answered */
} Fetch;

static void free_fetch(gpointer data)
{
    Fetch *fetch = data;
    rw_kube_cancel(fetch->logs->desk->kube, fetch);
    g_clear_handle_id(&fetch->timer, g_source_remove);
    g_clear_pointer(&fetch->text, g_bytes_unref);
    g_clear_error(&fetch->error);
    g_free(fetch->id);
    g_free(fetch);
}

RwLogs *rw_logs_new(RwDesk *desk)
{
    return g_memdup2(
        &(RwLogs){desk, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_fetch)},
        sizeof(RwLogs));
}

void rw_logs_free(RwLogs *logs)
{
    g_hash_table_unref(logs->fetches);
    g_free(logs);
}

static gboolean on_expired(gpointer data)
{
    Fetch *fetch = data;
    fetch->timer = 0;
    g_hash_table_remove(fetch->logs->fetches, fetch->id);
    return G_SOURCE_REMOVE;
}

static void on_read(GBytes *text, const GError *error, void *data)
{
    Fetch *fetch = data;
    fetch->text = text != NULL ? g_bytes_ref(text) : NULL;
    fetch->error = error != NULL ? g_error_copy(error) : NULL;
    fetch->timer = g_timeout_add_seconds(KEPT_SECONDS, on_expired, fetch);
    rw_engine_touch(fetch->logs->desk->engine);
}

static bool is_better(const json_t *pod, const json_t *best)
{
    return best == NULL || (rw_pod_is_launcher(pod) &&
                            (!rw_pod_is_launcher(best) ||
                             strcmp(RW_TEXT_AT(pod, "metadata", "creationTimestamp"),
                                    RW_TEXT_AT(best, "metadata", "creationTimestamp")) > 0));
}

static const json_t *find_pod(const RwMirror *mirror, const Rw__Job *job)
{
    g_autofree char *id = rw_work_id_in_key(job->key);
    g_autoptr(GPtrArray) pods = rw_mirror_pods_of(mirror, id);
    const json_t *best = NULL;
    RW_EACH (json_t, pod, pods)
        if ((rw_pod_is_launcher(pod) || g_str_has_suffix(id, "/" RW_GANG_UID)) &&
            !rw_pod_is(pod, "Pending") && is_better(pod, best))
            best = pod;
    return best;
}

static void start_fetch(RwLogs *logs, const Rw__Job *job, const json_t *pod, uint64_t offset)
{
    Fetch *fetch =
        g_memdup2(&(Fetch){logs, g_strdup(job->id), offset + AHEAD_BYTES}, sizeof *fetch);
    g_autofree char *object = rw_kube_path(RW_PODS, RW_SPACE_OF(pod), RW_NAME_OF(pod));
    g_autofree char *path =
        g_strdup_printf("%s/log?container=%s&limitBytes=%" G_GUINT64_FORMAT, object,
                        RW_TEXT_AT(rw_pod_main(pod), "name"), fetch->limit);
    g_hash_table_replace(logs->fetches, fetch->id, fetch);
    rw_kube_read(logs->desk->kube, path, on_read, fetch);
}

/* A fetch is dropped once it is read to its end, so that the next call sees what has come since. */
static Rw__LogChunk *serve(Fetch *fetch, uint64_t offset, GError **error)
{
    size_t size = 0;
    const guint8 *text = fetch->text != NULL ? g_bytes_get_data(fetch->text, &size) : NULL;
    Rw__LogChunk *chunk = fetch->error == NULL ? RW_NEW(log_chunk) : NULL;
    if (chunk == NULL) {
        g_propagate_error(error, g_steal_pointer(&fetch->error));
    } else if (offset < size) {
        chunk->data.len = MIN(size - offset, CHUNK_BYTES);
        chunk->data.data = g_memdup2(text + offset, chunk->data.len);
    }
    if (offset + CHUNK_BYTES >= size)
        g_hash_table_remove(fetch->logs->fetches, fetch->id);
    return chunk;
}

Rw__LogChunk *rw_logs_read(RwLogs *logs, const Rw__Job *job, uint64_t offset, GError **error)
{
    Fetch *fetch = g_hash_table_lookup(logs->fetches, job->id);
    offset = MIN(offset, INT64_MAX / 2);
    if (fetch != NULL && fetch->timer == 0)
        return NULL;
    if (fetch != NULL && offset < fetch->limit)
        return serve(fetch, offset, error);

    const json_t *pod = job->attempt > 0 ? find_pod(logs->desk->mirror, job) : NULL;
    if (pod != NULL)
        start_fetch(logs, job, pod, offset);
    else if (rw_job_has_ended(job) && job->start_time > 0)
        g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "the log of job %s went with its pod",
                    job->id);
    else
        return RW_NEW(log_chunk);
    return NULL;
}
