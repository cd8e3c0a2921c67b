#include "coordinator/engine/retention.h"

#include <sys/stat.h>

#include "common/home.h"
#include "common/units.h"
#include "coordinator/store/archive.h"

static const uint64_t MOST_RECORD_BYTES = 1ULL << 30, MOST_LOG_BYTES = 20ULL << 30;
/* Whatever their size, since their owner may not have looked at them yet. */
static const double LEAST_KEPT_SECONDS = 7 * 86400;

enum {
    MOST_APPS = 10000,
    FIRST_LOOK_MS = 2000,
    LOOK_MS = 3600 * 1000,
    /* Jobs are deleted in steps, so that scheduling goes on in between. */
    STEP_JOBS = 500,
    STEP_MS = 50,
};

struct RwRetention {
    RwEngine *engine;
    guint timer;
};

static void remove_log(const char *id)
{
    g_autofree char *path = rw_home_log_of(id);
    unlink(path);
}

/* Returns whether there may be more to do. */
static bool trim_records(RwStore *store, double before)
{
    if (rw_archive_bytes(store) <= MOST_RECORD_BYTES)
        return false;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) ids = rw_archive_drop_oldest(store, before, STEP_JOBS, &error);
    if (ids == NULL) {
        g_warning("cannot delete old jobs: %s", error->message);
        return false;
    }
    RW_EACH (char, id, ids)
        remove_log(id);
    return ids->len > 0;
}

static int newest_first(gconstpointer a, gconstpointer b)
{
    const RwLogFile *first = a, *second = b;
    return (first->serial < second->serial) - (first->serial > second->serial);
}

RwLogFile rw_retention_find_log(int64_t serial)
{
    g_autofree char *path = rw_home_log_of(rw_text("%" G_GINT64_FORMAT, serial).text);
    struct stat file;
    return (RwLogFile){serial, lstat(path, &file) == 0 ? (uint64_t)file.st_blocks * S_BLKSIZE : 0};
}

GArray *rw_retention_list_logs(void)
{
    GArray *logs = g_array_new(FALSE, FALSE, sizeof(RwLogFile));
    g_autoptr(GDir) folder = g_dir_open(RW_HOME_LOGS, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        char *end;
        int64_t serial = g_ascii_strtoll(name, &end, 10);
        RwLogFile log = rw_retention_find_log(serial);
        if (g_str_equal(end, ".log"))
            g_array_append_val(logs, log);
    }
    g_array_sort(logs, newest_first);
    return logs;
}

/* A log that goes is not counted, so one huge log does not take all the older ones with it. */
static void trim_logs(RwStore *store, double before)
{
    g_autoptr(GArray) logs = rw_retention_list_logs();
    uint64_t kept = 0;
    for (guint i = 0; i < logs->len; i++) {
        const RwLogFile *log = &g_array_index(logs, RwLogFile, i);
        if (kept + log->bytes <= MOST_LOG_BYTES ||
            !rw_archive_ended_before(store, log->serial, before)) {
            kept += log->bytes;
            continue;
        }
        RwText id = rw_text("%" G_GINT64_FORMAT, log->serial);
        g_message("deleting the log of job %s, since logs take over %s", id.text,
                  rw_bytes_text(MOST_LOG_BYTES).text);
        remove_log(id.text);
    }
}

static void trim_apps(RwEngine *engine)
{
    g_autoptr(GPtrArray) stale = rw_archive_list_stale_apps(rw_engine_store(engine), MOST_APPS);
    RW_EACH (char, app, stale)
        if (rw_core_forget(rw_engine_core(engine), app))
            rw_engine_touch(engine);
}

static gboolean look(gpointer data)
{
    RwRetention *retention = data;
    RwStore *store = rw_engine_store(retention->engine);
    double before = rw_now() - LEAST_KEPT_SECONDS;
    bool unfinished = trim_records(store, before);
    if (!unfinished) {
        trim_logs(store, before);
        trim_apps(retention->engine);
    }
    retention->timer = g_timeout_add(unfinished ? STEP_MS : LOOK_MS, look, retention);
    return G_SOURCE_REMOVE;
}

RwRetention *rw_retention_new(RwEngine *engine)
{
    RwRetention *retention = g_new(RwRetention, 1);
    *retention = (RwRetention){engine, g_timeout_add(FIRST_LOOK_MS, look, retention)};
    return retention;
}

void rw_retention_free(RwRetention *retention)
{
    g_source_remove(retention->timer);
    g_free(retention);
}
