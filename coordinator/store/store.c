#include "coordinator/store/store.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "common/error.h"
#include "coordinator/store/archive.h"
#include "coordinator/store/backup.h"
#include "coordinator/store/schema.h"

enum {
    /* A file that we delete when the disk fills, so that jobs can still end and be cancelled. */
    BALLAST_BYTES = 512 << 10,
    LEAST_FREE_BYTES = 128 << 10,
};

/* A short log is reused in place, and so needs no new space on a full disk. */
static const char SETTINGS[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA journal_size_limit = 16777216;"
                               "PRAGMA wal_autocheckpoint = 96;";

struct RwStore {
    RwSql sql;
    char *folder, *ballast;
    bool has_ballast;
    int64_t epoch;
};

/* The clock, in milliseconds, keeps the epoch rising even if the database is lost. */
static bool begin_epoch(RwStore *store, GError **error)
{
    static const char raise[] = "UPDATE coordinator SET epoch = max(epoch + 1, ?)";
    RwSql *sql = &store->sql;
    return rw_sql_run(sql, rw_sql_query(sql, raise, "i", g_get_real_time() / 1000), error) &&
           rw_sql_number(sql, "SELECT epoch FROM coordinator", &store->epoch, error);
}

static bool set_up(RwStore *store, GError **error)
{
    RwSql *sql = &store->sql;
    int64_t format;
    /* Even closing would change a database that we refuse, by folding its log into it. */
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (!rw_schema_check(sql, &format, error))
        return false;
    sqlite3_db_config(sql->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return rw_sql_script(sql, SETTINGS, error) && rw_schema_upgrade(sql, format, error) &&
           begin_epoch(store, error);
}

static void drop_ballast(RwStore *store)
{
    unlink(store->ballast);
    store->has_ballast = false;
}

RwStore *rw_store_open(const char *path, GError **error)
{
    g_autoptr(RwStore) store = g_new0(RwStore, 1);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    store->folder = g_path_get_dirname(absolute);
    store->ballast = g_strconcat(absolute, "-ballast", NULL);
    drop_ballast(store);
    if (!rw_backup_take_staged(path, error) ||
        !rw_sql_open(&store->sql, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error) ||
        !set_up(store, error))
        return NULL;
    return g_steal_pointer(&store);
}

void rw_store_free(RwStore *store)
{
    rw_sql_close(&store->sql);
    g_free(store->folder);
    g_free(store->ballast);
    g_free(store);
}

RwSql *rw_store_sql(RwStore *store)
{
    return &store->sql;
}

uint64_t rw_store_epoch(const RwStore *store)
{
    return (uint64_t)store->epoch;
}

static uint64_t free_bytes(const RwStore *store)
{
    struct statvfs disk;
    if (statvfs(store->folder, &disk) < 0 || disk.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

bool rw_store_check_space(RwStore *store, GError **error)
{
    uint64_t left = free_bytes(store);
    if (left < LEAST_FREE_BYTES + (store->has_ballast ? 0 : BALLAST_BYTES))
        return rw_fail(error, RW_ERROR_EXHAUSTED,
                       "the disk is full: no space left for a new job in %s", store->folder);
    if (!store->has_ballast) {
        rw_autofd int fd = open(store->ballast, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        store->has_ballast = fd >= 0 && posix_fallocate(fd, 0, BALLAST_BYTES) == 0;
    }
    return true;
}

static int64_t serial_of(const char *id)
{
    gint64 serial = 0;
    g_ascii_string_to_signed(id, 10, 1, G_MAXINT64, &serial, NULL);
    return serial;
}

static bool add_job(RwSql *sql, int64_t job, const Rw__JobEvent__Submitted *submitted,
                    GError **error)
{
    static const char add[] = "INSERT INTO jobs (id, key, owner, batch, app) "
                              "VALUES (?, nullif(?, ''), ?, nullif(?, ''), ?)";
    return rw_sql_run(sql,
                      rw_sql_query(sql, add, "issss", job, submitted->key, submitted->owner,
                                   submitted->request->batch, submitted->request->app),
                      error);
}

/* Leaves *record NULL for a damaged one. Fails only if the disk does, which may pass. */
static bool read_unless_damaged(RwStore *store, const char *id, Rw__Job **record, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *record = rw_store_read_job(store, id, &cause);
    if (cause != NULL && cause->code != RW_ERROR_DAMAGED && cause->code != RW_ERROR_NOT_FOUND) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    if (cause != NULL)
        g_warning("setting a job aside: %s", cause->message);
    return true;
}

/* A damaged record still ends. */
static bool mark_ended(RwStore *store, const Rw__JobEvent *event, GError **error)
{
    static const char mark[] =
        "UPDATE jobs SET ended = 1, succeeded = ?, state = ?, end_time = ? WHERE id = ?";
    RwSql *sql = &store->sql;
    int64_t job = serial_of(event->job), state = rw_outcome_state(event->ended);
    int64_t succeeded = state == RW__JOB__STATE__SUCCEEDED;
    rw_auto Rw__Job *record = NULL;
    return read_unless_damaged(store, event->job, &record, error) &&
           rw_sql_run(sql, rw_sql_query(sql, mark, "iidi", succeeded, state, event->time, job),
                      error) &&
           (record == NULL || record->start_time == 0 || rw_archive_add(sql, job, record, error));
}

static bool write_event(RwStore *store, const Rw__JobEvent *event, GError **error)
{
    static const char add_event[] = "INSERT INTO events (job, body) VALUES (?, ?)";
    RwSql *sql = &store->sql;
    int64_t job = serial_of(event->job);
    if (event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED &&
        !add_job(sql, job, event->submitted, error))
        return false;
    return rw_sql_run(sql, rw_sql_query(sql, add_event, "im", job, event), error) &&
           (event->kind_case != RW__JOB_EVENT__KIND_ENDED || mark_ended(store, event, error));
}

static bool write_profile(RwSql *sql, const Rw__Profile *profile, GError **error)
{
    static const char set[] = "REPLACE INTO profiles VALUES (?, ?)";
    static const char forget[] = "DELETE FROM profiles WHERE app = ?";
    if (profile->n_runs == 0)
        return rw_sql_run(sql, rw_sql_query(sql, forget, "s", profile->app), error);
    return rw_sql_run(sql, rw_sql_query(sql, set, "sm", profile->app, profile), error);
}

static bool write_effects(RwStore *store, const RwEffects *effects, GError **error)
{
    RW_EACH (Rw__JobEvent, event, effects->events)
        if (!write_event(store, event, error))
            return false;
    RW_EACH (Rw__Profile, profile, effects->profiles)
        if (!write_profile(&store->sql, profile, error))
            return false;
    return true;
}

static bool try_commit(RwStore *store, const RwEffects *effects, GError **error)
{
    RwSql *sql = &store->sql;
    if (rw_sql_script(sql, "BEGIN IMMEDIATE", error) && write_effects(store, effects, error) &&
        rw_sql_script(sql, "COMMIT", error))
        return true;
    if (!sqlite3_get_autocommit(sql->db))
        rw_sql_script(sql, "ROLLBACK", NULL);
    return false;
}

bool rw_store_commit(RwStore *store, const RwEffects *effects, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (!rw_sql_heed(&store->sql, error))
        return false;
    if (effects->events->len + effects->profiles->len == 0 || try_commit(store, effects, &cause))
        return true;
    if (cause->code != RW_ERROR_EXHAUSTED) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    drop_ballast(store);
    return try_commit(store, effects, error);
}

Rw__JobEventList *rw_store_read_events(RwStore *store, const char *id, GError **error)
{
    g_autoptr(RwQuery) query = rw_sql_query(
        &store->sql, "SELECT body FROM events WHERE job = ? ORDER BY serial", "i", serial_of(id));
    rw_auto Rw__JobEventList *list = RW_NEW(job_event_list);
    g_autoptr(GError) cause = NULL;
    while (cause == NULL && rw_sql_next(&store->sql, query, &cause))
        RW_APPEND(list, events, rw_sql_message(query, 0, &rw__job_event__descriptor, &cause));
    if (cause == NULL)
        return g_steal_pointer(&list);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

Rw__Job *rw_store_read_job(RwStore *store, const char *id, GError **error)
{
    g_autoptr(GError) cause = NULL;
    rw_auto Rw__JobEventList *list = rw_store_read_events(store, id, &cause);
    rw_auto Rw__Job *record = RW_NEW(job);
    for (size_t i = 0; cause == NULL && i < list->n_events; i++)
        rw_record_apply(record, list->events[i], &cause);
    if (cause != NULL && (cause->code == RW_ERROR_FAILED || cause->code == RW_ERROR_EXHAUSTED))
        g_propagate_error(error, g_steal_pointer(&cause));
    else if (cause != NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_DAMAGED, "the record of job %s is damaged: %s", id,
                    cause->message);
    else if (!g_str_equal(record->id, id) || record->request == NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "there is no job '%s'", id);
    else
        return g_steal_pointer(&record);
    return NULL;
}

char *rw_store_find_key(RwStore *store, const char *key)
{
    g_autoptr(GPtrArray) ids = rw_sql_collect(
        &store->sql, rw_sql_query(&store->sql, "SELECT id FROM jobs WHERE key = ?", "s", key),
        NULL);
    return ids->len > 0 ? g_ptr_array_steal_index(ids, 0) : NULL;
}

char *rw_store_find_key_start(RwStore *store, const char *start)
{
    static const char newest[] =
        "SELECT id FROM jobs WHERE key >= ?1 AND key < ?1 || char(1114111) "
        "ORDER BY +id DESC LIMIT 1";
    g_autoptr(GPtrArray) ids =
        rw_sql_collect(&store->sql, rw_sql_query(&store->sql, newest, "s", start), NULL);
    return ids->len > 0 ? g_ptr_array_steal_index(ids, 0) : NULL;
}

GPtrArray *rw_store_list_ended(RwStore *store, unsigned count)
{
    static const char newest[] =
        "SELECT id FROM (SELECT id FROM jobs WHERE ended ORDER BY id DESC LIMIT ?) ORDER BY id";
    return rw_sql_collect(&store->sql, rw_sql_query(&store->sql, newest, "i", (int64_t)count),
                          NULL);
}

GPtrArray *rw_store_list_failures(RwStore *store, const char *owner, const char *batch)
{
    static const char failures[] =
        "SELECT id FROM jobs WHERE batch = ? AND owner = ? AND NOT succeeded AND " RW_NOT_RERUN
        " ORDER BY id";
    return rw_sql_collect(&store->sql, rw_sql_query(&store->sql, failures, "ss", batch, owner),
                          NULL);
}

bool rw_store_check_batch(RwStore *store, const char *owner, const char *batch, GError **error)
{
    static const char any[] = "SELECT id FROM jobs WHERE batch = ? AND owner = ? LIMIT 1";
    g_autoptr(GPtrArray) ids =
        rw_sql_collect(&store->sql, rw_sql_query(&store->sql, any, "ss", batch, owner), NULL);
    return ids->len > 0 || rw_fail(error, RW_ERROR_NOT_FOUND, "%s has no batch '%s'", owner, batch);
}

bool rw_store_set_drained(RwStore *store, const char *node, bool drained, GError **error)
{
    const char *change =
        drained ? "REPLACE INTO drained VALUES (?)" : "DELETE FROM drained WHERE node = ?";
    return rw_sql_run(&store->sql, rw_sql_query(&store->sql, change, "s", node), error);
}

void *rw_store_get_setting(RwStore *store, const char *name, const ProtobufCMessageDescriptor *type,
                           GError **error)
{
    g_autoptr(RwQuery) row =
        rw_sql_query(&store->sql, "SELECT body FROM settings WHERE name = ?", "s", name);
    return rw_sql_next(&store->sql, row, error) ? rw_sql_message(row, 0, type, error) : NULL;
}

bool rw_store_set_setting(RwStore *store, const char *name, const void *message, GError **error)
{
    static const char set[] = "REPLACE INTO settings VALUES (?, ?)";
    return rw_sql_run(&store->sql, rw_sql_query(&store->sql, set, "sm", name, message), error);
}

static void load_drained(RwStore *store, RwCluster *cluster)
{
    g_autoptr(GPtrArray) names = rw_sql_collect(
        &store->sql, rw_sql_query(&store->sql, "SELECT node FROM drained", ""), NULL);
    RW_EACH (char, name, names)
        rw_cluster_set_drained(cluster, name, true);
}

static void load_profiles(RwStore *store, RwCore *core)
{
    g_autoptr(RwQuery) query = rw_sql_query(&store->sql, "SELECT body, app FROM profiles", "");
    while (rw_sql_next(&store->sql, query, NULL)) {
        Rw__Profile *profile = rw_sql_message(query, 0, &rw__profile__descriptor, NULL);
        if (profile != NULL)
            rw_core_restore_profile(core, profile);
        else
            g_warning("the profile of '%s' is damaged", sqlite3_column_text(query, 1));
    }
}

static bool waits_for(RwStore *store, const RwJob *job, const char *id)
{
    static const char in_batch[] =
        "SELECT 1 FROM jobs WHERE id = ? AND id < ? AND owner = ? AND batch = ?";
    const Rw__Request *request = rw_job_request(job);
    RW_EACH_FIELD (char, awaited, request, after)
        if (g_str_equal(awaited, id))
            return true;
    g_autoptr(RwQuery) query =
        rw_sql_query(&store->sql, in_batch, "iiss", serial_of(id), (int64_t)job->serial,
                     job->record->owner, request->after_batch);
    return rw_sql_next(&store->sql, query, NULL);
}

/* The core would take the absence of a job that was set aside for its success. */
static void end_dependants(RwStore *store, RwCore *core, const char *id)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(core);
    g_autofree char *reason =
        g_strdup_printf("never started: it needed job %s, whose record is damaged", id);
    RW_EACH (RwJob, job, jobs)
        if (job->record->state == RW__JOB__STATE__QUEUED && waits_for(store, job, id))
            rw_core_give_up(core, job, reason, rw_now());
}

RwCore *rw_store_load(RwStore *store, GError **error)
{
    int64_t last;
    if (!rw_sql_number(&store->sql, RW_SELECT_LAST_JOB, &last, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) ids = rw_sql_collect(
        &store->sql,
        rw_sql_query(&store->sql, "SELECT id FROM jobs WHERE NOT ended ORDER BY id", ""), &cause);
    if (cause != NULL) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }

    g_autoptr(RwCore) core = rw_core_new((uint64_t)last);
    load_profiles(store, core);
    load_drained(store, rw_core_cluster(core));
    RW_EACH (char, id, ids) {
        Rw__Job *record;
        if (!read_unless_damaged(store, id, &record, error))
            return NULL;
        if (record != NULL)
            rw_core_restore_job(core, record);
    }
    RW_EACH (char, id, ids)
        if (rw_core_find(core, id) == NULL)
            end_dependants(store, core, id);
    return rw_sql_heed(&store->sql, error) ? g_steal_pointer(&core) : NULL;
}
