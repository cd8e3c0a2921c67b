#include "coordinator/api/quota.h"

#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "common/units.h"
#include "coordinator/engine/retention.h"

/* Records are kept for a week at least, so it is the rate that must be limited. */
static const double MOST_BYTES_A_DAY = 1 << 30, DAY_SECONDS = 86400;

enum {
    FULL_LOGS_KEPT = 32,
    /* Smaller ones are left to the retention of all logs. */
    LEAST_COUNTED_LOG_BYTES = 64 << 10,
};

typedef struct {
    uint32_t jobs; /* unfinished and on disk */
    double submitted_bytes, submitted_time;
    GArray *logs; /* of RwLogFile: of finished jobs, oldest first */
    uint64_t log_bytes;
} Tally;

struct RwQuota {
    RwEngine *engine;
    uint32_t most_jobs;
    uint64_t most_log_bytes;
    GHashTable *tallies; /* user -> Tally */
};

static void tally_free(gpointer data)
{
    g_autofree Tally *tally = data;
    g_array_unref(tally->logs);
}

static Tally *tally_of(RwQuota *quota, const char *user)
{
    Tally *tally = g_hash_table_lookup(quota->tallies, user);
    if (tally == NULL) {
        tally = g_new(Tally, 1);
        *tally = (Tally){.logs = g_array_new(FALSE, FALSE, sizeof(RwLogFile))};
        g_hash_table_insert(quota->tallies, g_strdup(user), tally);
    }
    return tally;
}

static RwText id_of(const RwLogFile *log)
{
    return rw_text("%" G_GINT64_FORMAT, log->serial);
}

static void drop_oldest_log(const RwQuota *quota, Tally *tally)
{
    const RwLogFile *log = &g_array_index(tally->logs, RwLogFile, 0);
    g_autofree char *path = rw_home_log_of(id_of(log).text);
    g_autofree char *note =
        g_strdup_printf("rankwise: this log was dropped, since its owner's logs took over %s\n",
                        rw_bytes_text(quota->most_log_bytes).text);
    if (unlink(path) == 0)
        rw_file_write_text(path, note, NULL);
    tally->log_bytes -= log->bytes;
    g_array_remove_index(tally->logs, 0);
}

static void count_log(RwQuota *quota, const char *user, const RwLogFile *log)
{
    Tally *tally = tally_of(quota, user);
    g_array_append_vals(tally->logs, log, 1);
    tally->log_bytes += log->bytes;
    while (tally->log_bytes > quota->most_log_bytes)
        drop_oldest_log(quota, tally);
}

static void on_stored(const RwEffects *effects, void *data)
{
    RwQuota *quota = data;
    RW_EACH (Rw__JobEvent, event, effects->events) {
        if (event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED)
            tally_of(quota, event->submitted->owner)->jobs++;
        if (event->kind_case != RW__JOB_EVENT__KIND_ENDED)
            continue;
        const RwJob *job = rw_core_find(rw_engine_core(quota->engine), event->job);
        RwLogFile log = rw_retention_find_log((int64_t)job->serial);
        tally_of(quota, job->record->owner)->jobs--;
        if (log.bytes >= LEAST_COUNTED_LOG_BYTES)
            count_log(quota, job->record->owner, &log);
    }
}

static void count_earlier_logs(RwQuota *quota)
{
    g_autoptr(GArray) logs = rw_retention_list_logs();
    for (guint i = logs->len; i-- > 0;) {
        const RwLogFile *log = &g_array_index(logs, RwLogFile, i);
        if (log->bytes < LEAST_COUNTED_LOG_BYTES)
            continue;
        rw_auto Rw__Job *job =
            rw_store_read_job(rw_engine_store(quota->engine), id_of(log).text, NULL);
        if (job != NULL && rw_job_has_ended(job))
            count_log(quota, job->owner, log);
    }
}

RwQuota *rw_quota_new(RwEngine *engine, uint32_t most_jobs, uint64_t log_limit)
{
    static const RwObserver observer = {on_stored};
    RwQuota *quota = g_new(RwQuota, 1);
    *quota = (RwQuota){engine, most_jobs, FULL_LOGS_KEPT * log_limit,
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tally_free)};
    /* With those that have ended since they were loaded, whose events are still to come. */
    g_autoptr(GPtrArray) jobs = rw_core_list(rw_engine_core(engine));
    RW_EACH (RwJob, job, jobs)
        tally_of(quota, job->record->owner)->jobs++;
    count_earlier_logs(quota);
    rw_engine_observe(engine, &observer, quota);
    return quota;
}

void rw_quota_free(RwQuota *quota)
{
    rw_engine_unobserve(quota->engine, quota);
    g_hash_table_unref(quota->tallies);
    g_free(quota);
}

static uint32_t count_uncommitted(const RwQuota *quota, const char *user)
{
    uint32_t count = 0;
    RW_EACH (Rw__JobEvent, event, rw_core_effects(rw_engine_core(quota->engine))->events)
        count += event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED &&
                 g_str_equal(event->submitted->owner, user);
    return count;
}

bool rw_quota_charge(RwQuota *quota, const char *user, GPtrArray *submissions, GError **error)
{
    Tally *tally = tally_of(quota, user);
    uint32_t jobs = tally->jobs + count_uncommitted(quota, user);
    if (jobs + submissions->len > quota->most_jobs)
        return rw_fail(error, RW_ERROR_EXHAUSTED,
                       "a user may have %u unfinished jobs, and %s has %u", quota->most_jobs, user,
                       jobs);

    double now = rw_now(), days = MAX(now - tally->submitted_time, 0) / DAY_SECONDS;
    double bytes = MAX(tally->submitted_bytes - days * MOST_BYTES_A_DAY, 0);
    RW_EACH (ProtobufCMessage, submission, submissions)
        bytes += (double)protobuf_c_message_get_packed_size(submission);
    if (bytes > MOST_BYTES_A_DAY)
        return rw_fail(error, RW_ERROR_EXHAUSTED,
                       "a user may submit %s of commands and environments a day; try again later",
                       rw_bytes_text((uint64_t)MOST_BYTES_A_DAY).text);
    tally->submitted_bytes = bytes;
    tally->submitted_time = now;
    return true;
}
