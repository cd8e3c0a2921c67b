#include "coordinator/store/archive.h"

#include "common/json.h"

enum {
    UNFINISHED = (1 << RW__JOB__STATE__SUCCEEDED) - 1,
    UNSOUND = 1 << RW__JOB__STATE__FAILED | 1 << RW__JOB__STATE__CANCELLED,
    EVERY_STATE = (2 << RW__JOB__STATE__CANCELLED) - 1,
};

static double overlap(double start, double end, double since, double until)
{
    return MAX(MIN(end, until) - MAX(start, since), 0);
}

double rw_archive_core_seconds(const Rw__Job *record, double since, double until)
{
    double start = record->start_time, rank_seconds = 0;
    RW_EACH_FIELD (Rw__Resize, resize, record, resizes) {
        if (resize->end_time == 0)
            break;
        rank_seconds += resize->from_ranks * overlap(start, resize->end_time, since, until);
        start = resize->end_time;
    }
    rank_seconds += record->ranks * overlap(start, record->end_time ?: until, since, until);
    return rank_seconds * MAX(record->request->cores_per_rank, 1);
}

bool rw_archive_add(RwSql *sql, int64_t serial, const Rw__Job *record, GError **error)
{
    static const char note[] =
        "UPDATE jobs SET start_time = ?, core_seconds = ?, cpu_seconds = ? WHERE id = ?";
    double held = rw_archive_core_seconds(record, 0, record->end_time);
    return rw_sql_run(
        sql, rw_sql_query(sql, note, "dddi", record->start_time, held, record->cpu_seconds, serial),
        error);
}

unsigned rw_archive_states(const Rw__ListJobsRequest *filters)
{
    unsigned states = 0;
    for (size_t i = 0; i < filters->n_states; i++)
        if ((unsigned)filters->states[i] <= RW__JOB__STATE__CANCELLED)
            states |= 1U << filters->states[i];
    bool with_ended = filters->all || *filters->batch != '\0' || filters->since > 0;
    return states ?: with_ended ? EVERY_STATE : UNFINISHED;
}

#define FILTERS                                                                                    \
    " id > ?1 AND (?2 = '[]' OR owner IN (SELECT value FROM json_each(?2)))"                       \
    " AND (?3 = '' OR app = ?3) AND (?4 = '' OR batch = ?4 AND (?5 OR " RW_NOT_RERUN "))"          \
    " AND iif(ended, ?6 >> state & 1 AND end_time >= ?7, ?8) "

#define ENDED_SINCE "SELECT id FROM jobs INDEXED BY ends WHERE ended AND end_time >= ?"
#define RECENT ENDED_SINCE "7 UNION ALL SELECT id FROM jobs WHERE NOT ended"

/* One statement for each index that can serve. */
typedef enum {
    BY_BATCH,
    BY_UNFINISHED,
    BY_APP,
    BY_OWNER,
    BY_END,
    BY_UNSOUND,
    BY_ID,
} Index;

#define BY_INDEX(columns, rest)                                                                    \
    {                                                                                              \
        "SELECT " columns " FROM jobs WHERE batch = ?4 AND" FILTERS rest,                          \
            "SELECT " columns " FROM jobs WHERE NOT ended AND" FILTERS rest,                       \
            "SELECT " columns " FROM jobs WHERE app = ?3 AND" FILTERS rest,                        \
            "SELECT " columns                                                                      \
            " FROM jobs WHERE owner = json_extract(?2, '$[0]') AND" FILTERS rest,                  \
            "SELECT " columns " FROM jobs NOT INDEXED WHERE id IN (" RECENT ") AND" FILTERS rest,  \
            "SELECT " columns " FROM jobs WHERE succeeded = 0 AND" FILTERS rest,                   \
            "SELECT " columns " FROM jobs WHERE" FILTERS rest                                      \
    }

/* Each page sorts all of them by ID. Beyond these, a walk through the history costs less. */
static bool few_ended_since(RwStore *store, double since)
{
    RwSql *sql = rw_store_sql(store);
    g_autoptr(RwQuery) row = rw_sql_query(sql, ENDED_SINCE " LIMIT 1 OFFSET 20000", "d", since);
    return !rw_sql_next(sql, row, NULL);
}

static Index index_for(RwStore *store, const Rw__ListJobsRequest *filters)
{
    if (*filters->batch != '\0')
        return BY_BATCH;
    if (rw_archive_states(filters) <= UNFINISHED)
        return BY_UNFINISHED;
    if (filters->since > 0 && few_ended_since(store, filters->since))
        return BY_END;
    if ((rw_archive_states(filters) & ~UNSOUND) == 0)
        return BY_UNSOUND;
    return *filters->app != '\0' ? BY_APP : filters->n_owners == 1 ? BY_OWNER : BY_ID;
}

static RwQuery *filter(RwStore *store, const char *const by_index[],
                       const Rw__ListJobsRequest *filters, uint64_t after)
{
    g_autoptr(json_t) names = json_array();
    RW_EACH_FIELD (char, owner, filters, owners)
        json_array_append_new(names, json_string(owner));
    g_autofree char *owners = json_dumps(names, JSON_COMPACT);
    int64_t states = rw_archive_states(filters);
    const char *text = by_index[index_for(store, filters)];
    return rw_sql_query(rw_store_sql(store), text, "isssiidi", after, owners, filters->app,
                        filters->batch, (int64_t)filters->all, states, filters->since,
                        states & UNFINISHED);
}

RwQuery *rw_archive_find(RwStore *store, const Rw__ListJobsRequest *filters, uint64_t after)
{
    static const char *const ids[] = BY_INDEX("id", "ORDER BY id");
    return filter(store, ids, filters, after);
}

GPtrArray *rw_archive_find_owners(RwStore *store, const Rw__ListJobsRequest *filters)
{
    static const char *const owners[] = BY_INDEX("DISTINCT owner", "");
    return rw_sql_collect(rw_store_sql(store), filter(store, owners, filters, 0), NULL);
}

Rw__UsageList *rw_archive_usage(RwStore *store, double since, double until, GError **error)
{
    /* The sums of an owner's day serve where all its jobs lie within the period. */
    static const char sums[] =
        "SELECT owner, sum(jobs), sum(failed), total(held), total(used), total(measured) FROM ("
        "    SELECT owner, jobs, failed, held, used, measured FROM daily_usage"
        "        WHERE first_start > ?1 AND last_end < ?2 AND jobs > 0"
        "    UNION ALL SELECT owner, 1, state = ?3, core_seconds * part, cpu_seconds * part,"
        "        core_seconds * part * (cpu_seconds > 0) FROM ("
        "        SELECT jobs.*, (min(end_time, ?2) - max(start_time, ?1)) / (end_time - start_time)"
        "            AS part FROM daily_usage AS cut CROSS JOIN jobs ON jobs.owner = cut.owner"
        "            AND end_time >= day * 86400 AND end_time < (day + 1) * 86400"
        "        WHERE NOT (first_start > ?1 AND last_end < ?2) AND first_start < ?2"
        "            AND last_end > ?1 AND start_time > 0 AND start_time < ?2 AND end_time > ?1))"
        "GROUP BY owner";
    RwSql *sql = rw_store_sql(store);
    g_autoptr(RwQuery) row =
        rw_sql_query(sql, sums, "ddi", since, until, (int64_t)RW__JOB__STATE__FAILED);
    rw_auto Rw__UsageList *list = RW_NEW(usage_list);
    while (rw_sql_next(sql, row, error)) {
        Rw__Usage *usage = RW_NEW(usage);
        rw_set_string(&usage->owner, (const char *)sqlite3_column_text(row, 0));
        usage->jobs = (uint32_t)sqlite3_column_int64(row, 1);
        usage->failed_jobs = (uint32_t)sqlite3_column_int64(row, 2);
        usage->core_seconds = sqlite3_column_double(row, 3);
        usage->cpu_seconds = sqlite3_column_double(row, 4);
        usage->measured_core_seconds = sqlite3_column_double(row, 5);
        RW_APPEND(list, owners, usage);
    }
    return *error == NULL ? g_steal_pointer(&list) : NULL;
}

uint64_t rw_archive_bytes(RwStore *store)
{
    static const char size[] = "SELECT (page_count - freelist_count) * page_size "
                               "FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    RwSql *sql = rw_store_sql(store);
    g_autoptr(RwQuery) row = rw_sql_query(sql, size, "");
    return rw_sql_next(sql, row, NULL) ? (uint64_t)sqlite3_column_int64(row, 0) : 0;
}

/* The newest job stays, since the next ID follows from it. A batch's failures go last, so that what
 * is left of it never passes for a success. A trigger deletes the events. */
GPtrArray *rw_archive_drop_oldest(RwStore *store, double before, unsigned count, GError **error)
{
    static const char drop[] =
        "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs"
        "    WHERE end_time < ? AND id < (SELECT max(id) FROM jobs)"
        "    AND (succeeded OR NOT " RW_NOT_RERUN " OR NOT EXISTS (SELECT 1 FROM jobs AS other"
        "        INDEXED BY sound WHERE other.batch = jobs.batch AND other.succeeded IS NOT 0))"
        "    ORDER BY id LIMIT ?) RETURNING id";
    RwSql *sql = rw_store_sql(store);
    g_autoptr(GPtrArray) ids =
        rw_sql_collect(sql, rw_sql_query(sql, drop, "di", before, (int64_t)count), error);
    return *error == NULL ? g_steal_pointer(&ids) : NULL;
}

bool rw_archive_ended_before(RwStore *store, int64_t serial, double before)
{
    RwSql *sql = rw_store_sql(store);
    g_autoptr(RwQuery) row =
        rw_sql_query(sql, "SELECT 1 FROM jobs WHERE id = ? AND end_time < ?", "id", serial, before);
    return rw_sql_next(sql, row, NULL);
}

/* Each change replaces the row, which then has the highest ID. */
GPtrArray *rw_archive_list_stale_apps(RwStore *store, unsigned kept)
{
    static const char stale[] = "SELECT app FROM profiles ORDER BY rowid DESC LIMIT -1 OFFSET ?";
    RwSql *sql = rw_store_sql(store);
    return rw_sql_collect(sql, rw_sql_query(sql, stale, "i", (int64_t)kept), NULL);
}
