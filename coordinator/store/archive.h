/* The store's jobs in bulk: finding them, adding up what they used, and dropping the oldest. */
#pragma once
#include "common/array.h"
#include "coordinator/store/sql.h"
#include "coordinator/store/store.h"

/* A condition on a row of `jobs`. */
#define RW_NOT_RERUN                                                                               \
    "NOT EXISTS (SELECT 1 FROM jobs AS new WHERE new.key = '" RW_RERUN_KEY "' || jobs.id)"

#define RW_SELECT_LAST_JOB                                                                         \
    "SELECT max(last_job, (SELECT coalesce(max(id), 0) FROM jobs)) FROM coordinator"

/* For this module and for stepping through what it finds. */
RwSql *rw_store_sql(RwStore *store);

/* Within a commit: notes what a job used that ran and has ended. */
bool rw_archive_add(RwSql *sql, int64_t serial, const Rw__Job *record, GError **error);

/* A bit for each state that the request asks for or implies. */
unsigned rw_archive_states(const Rw__ListJobsRequest *filters);
/* A row of the ID for each job after a serial that passes the filters, in order. An unfinished job
 * passes if any unfinished state is asked for. */
RwQuery *rw_archive_find(RwStore *store, const Rw__ListJobsRequest *filters, uint64_t after);
/* The owners of all such jobs. */
GPtrArray *rw_archive_find_owners(RwStore *store, const Rw__ListJobsRequest *filters);

/* What a job that has started held within a period. */
double rw_archive_core_seconds(const Rw__Job *record, double since, double until);
/* Of the jobs that have ended, in no order. */
Rw__UsageList *rw_archive_usage(RwStore *store, double since, double until, GError **error);

/* What the database's contents take, without the room that deletions have left in its file. */
uint64_t rw_archive_bytes(RwStore *store);
/* Deletes up to `count` of the oldest jobs that ended before a time, and returns their IDs. */
GPtrArray *rw_archive_drop_oldest(RwStore *store, double before, unsigned count, GError **error);
bool rw_archive_ended_before(RwStore *store, int64_t serial, double before);
/* The apps beyond the `kept` that changed last. */
GPtrArray *rw_archive_list_stale_apps(RwStore *store, unsigned kept);
