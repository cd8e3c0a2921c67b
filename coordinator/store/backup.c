#include "coordinator/store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/error.h"
#include "coordinator/store/archive.h"
#include "coordinator/store/schema.h"

#define STAGED "-restore"

/* A file that goes at the end of its scope, unless it has been renamed. */
typedef char Draft;

static void draft_free(Draft *draft)
{
    unlink(draft);
    g_free(draft);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

static bool flush(const char *path, GError **error)
{
    rw_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || rw_fail_errno(error, "cannot write %s", path);
}

static bool put_in_place(const char *from, const char *to, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(to);
    if (!flush(from, error))
        return false;
    return rename(from, to) == 0 ? flush(folder, error)
                                 : rw_fail_errno(error, "cannot write %s", to);
}

static bool open_to_read(RwSql *sql, const char *path, GError **error)
{
    int64_t format;
    if (access(path, R_OK) < 0)
        return rw_fail_errno(error, "cannot read %s", path);
    return rw_sql_open(sql, path, SQLITE_OPEN_READONLY, error) &&
           rw_schema_check(sql, &format, error) &&
           (format > 0 || rw_fail(error, RW_ERROR_INVALID, "%s is empty", path));
}

/* The copy is private, as it holds the jobs' environments. */
static Draft *copy_beside(const char *path, const char *neighbour, GError **error)
{
    g_auto(RwSql) sql = {0};
    if (!open_to_read(&sql, path, error))
        return NULL;
    g_autoptr(Draft) draft = g_strconcat(neighbour, ".XXXXXX", NULL);
    g_autofree char *absolute = NULL; /* or SQLite could take the name for a URI */
    rw_autofd int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0) {
        rw_set_errno_error(error, "cannot write %s", neighbour);
        return NULL;
    }
    absolute = g_canonicalize_filename(draft, NULL);
    if (rw_sql_run(&sql, rw_sql_query(&sql, "VACUUM INTO ?", "s", absolute), error))
        return g_steal_pointer(&draft);
    g_prefix_error(error, "cannot make a copy beside %s: ", neighbour);
    return NULL;
}

static bool may_replace(const char *path, const char *copy)
{
    struct stat own, other;
    return stat(copy, &other) < 0 || stat(path, &own) < 0 ||
           (S_ISREG(other.st_mode) && (own.st_dev != other.st_dev || own.st_ino != other.st_ino));
}

bool rw_backup_make(const char *path, const char *copy, GError **error)
{
    if (!may_replace(path, copy))
        return rw_fail(error, RW_ERROR_INVALID, "%s is the database itself, or not a plain file",
                       copy);
    g_autoptr(Draft) draft = copy_beside(path, copy, error);
    return draft != NULL && put_in_place(draft, copy, error);
}

/* An MPIJob's own status says whether it has run. A job that counts as started is never launched:
 * its agent has it, or says that its result is unknown. */
static bool keep_from_running_twice(const char *path, unsigned *held, GError **error)
{
    g_autoptr(RwStore) store = rw_store_open(path, error);
    g_autoptr(RwCore) core = store != NULL ? rw_store_load(store, error) : NULL;
    if (core == NULL)
        return false;
    g_autoptr(GPtrArray) jobs = rw_core_list(core);
    *held = 0;
    RW_EACH (RwJob, job, jobs) {
        if (rw_job_request(job)->pods != NULL)
            continue;
        rw_core_started(core, job, rw_now());
        if (job->record->state == RW__JOB__STATE__QUEUED) {
            rw_core_hold(core, job, true, rw_now());
            ++*held;
        }
    }
    return rw_store_commit(store, rw_core_effects(core), error);
}

bool rw_backup_stage(const char *path, const char *backup, unsigned *held, GError **error)
{
    g_autofree char *staged = g_strconcat(path, STAGED, NULL);
    g_autoptr(Draft) draft = copy_beside(backup, staged, error);
    return draft != NULL && keep_from_running_twice(draft, held, error) &&
           put_in_place(draft, staged, error);
}

/* As far as the old database can still tell, no job ID and no epoch is used a second time. */
static bool carry_counters(const char *path, const char *staged, GError **error)
{
    static const char raise[] =
        "UPDATE coordinator SET epoch = max(epoch, ?), last_job = max(last_job, ?)";
    g_auto(RwSql) old = {0}, new = {0};
    int64_t epoch = 0, last_job = 0;
    if (open_to_read(&old, path, NULL)) {
        rw_sql_number(&old, "SELECT epoch FROM coordinator", &epoch, NULL);
        rw_sql_number(&old, RW_SELECT_LAST_JOB, &last_job, NULL);
    }
    return rw_sql_open(&new, staged, SQLITE_OPEN_READWRITE, error) &&
           rw_sql_run(&new, rw_sql_query(&new, raise, "ii", epoch, last_job), error);
}

bool rw_backup_take_staged(const char *path, GError **error)
{
    g_autofree char *staged = g_strconcat(path, STAGED, NULL);
    if (access(staged, F_OK) < 0)
        return true;
    g_message("restoring a backup; the database that it replaces is kept as %s.old", path);
    return carry_counters(path, staged, error) && rw_backup_set_aside(path, error) &&
           put_in_place(staged, path, error);
}

/* In an order that can be repeated after a crash, and never pairs a log with another database. */
bool rw_backup_set_aside(const char *path, GError **error)
{
    g_autofree char *log = g_strconcat(path, "-wal", NULL);
    g_autofree char *old = g_strconcat(path, ".old", NULL);
    g_autofree char *old_log = g_strconcat(old, "-wal", NULL);
    if (access(path, F_OK) == 0)
        unlink(old_log);
    if ((rename(path, old) < 0 && errno != ENOENT) || (rename(log, old_log) < 0 && errno != ENOENT))
        return rw_fail_errno(error, "cannot set %s aside", path);
    return true;
}
