#include "coordinator/store/schema.h"

#include "common/error.h"
#include "common/message.h"

#define APPLICATION 0x52616e6b /* "Rank" */

/* Adds a job that has run to the sums of its owner and last day, or takes it out again. */
#define TALLY(job, sign)                                                                           \
    "INSERT INTO daily_usage SELECT cast(" job ".end_time / 86400 AS INTEGER), " job ".owner,"     \
    "    " sign "1, " sign "(" job ".state IS 4), " sign "ifnull(" job ".core_seconds, 0),"        \
    "    " sign "ifnull(" job ".cpu_seconds, 0),"                                                  \
    "    " sign "ifnull(" job ".core_seconds * (" job ".cpu_seconds > 0), 0),"                     \
    "    " job ".start_time, " job ".end_time WHERE " job ".start_time > 0 AND " job ".ended"      \
    "    ON CONFLICT DO UPDATE SET jobs = jobs + excluded.jobs,"                                   \
    "    failed = failed + excluded.failed, held = held + excluded.held,"                          \
    "    used = used + excluded.used, measured = measured + excluded.measured,"                    \
    "    first_start = min(first_start, excluded.first_start),"                                    \
    "    last_end = max(last_end, excluded.last_end);"

G_STATIC_ASSERT(RW__JOB__STATE__FAILED == 4);

/* Step N makes format N + 1. A released step never changes. A new kind of event needs a step too,
 * if only an empty one, since an earlier release would take it for damage. tests/data/formats has
 * a database of each format. */
/* clang-format off */
static const char *const STEPS[] = {
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, key TEXT UNIQUE, owner TEXT, batch TEXT,"
    "    app TEXT, ended INTEGER NOT NULL DEFAULT 0, succeeded INTEGER, state INTEGER,"
    "    start_time REAL, end_time REAL, core_seconds REAL, cpu_seconds REAL);"
    "CREATE INDEX sound ON jobs (batch) WHERE batch IS NOT NULL AND succeeded IS NOT 0;"
    "CREATE INDEX batches ON jobs (batch) WHERE batch IS NOT NULL;"
    "CREATE INDEX unfinished ON jobs (id, owner, app) WHERE NOT ended;"
    "CREATE INDEX unsound ON jobs (id, state) WHERE succeeded = 0;"
    "CREATE INDEX ends ON jobs (end_time) WHERE ended;"
    "CREATE INDEX of_owner ON jobs (owner);"
    "CREATE INDEX of_app ON jobs (app);"
    "CREATE INDEX runs ON jobs (owner, end_time) WHERE start_time > 0;"
    "CREATE TABLE daily_usage (day INTEGER, owner TEXT, jobs INTEGER, failed INTEGER, held REAL,"
    "    used REAL, measured REAL, first_start REAL, last_end REAL, PRIMARY KEY (day, owner))"
    "    WITHOUT ROWID;"
    "CREATE TRIGGER tally_new AFTER INSERT ON jobs WHEN new.start_time > 0"
    "    BEGIN " TALLY("new", "+") " END;"
    "CREATE TRIGGER tally_change AFTER UPDATE ON jobs WHEN coalesce(old.start_time, new.start_time)"
    "    BEGIN " TALLY("old", "-") TALLY("new", "+") " END;"
    "CREATE TRIGGER tally_gone AFTER DELETE ON jobs BEGIN " TALLY("old", "-")
    "    DELETE FROM daily_usage WHERE day = cast(old.end_time / 86400 AS INTEGER)"
    "        AND owner = old.owner AND jobs = 0; END;"
    "CREATE TABLE events (serial INTEGER PRIMARY KEY, job INTEGER NOT NULL, body BLOB NOT NULL);"
    "CREATE INDEX events_of_job ON events (job);"
    "CREATE TRIGGER drop_events AFTER DELETE ON jobs"
    "    BEGIN DELETE FROM events WHERE job = old.id; END;"
    "CREATE TABLE profiles (app TEXT PRIMARY KEY, body BLOB NOT NULL);"
    "CREATE TABLE drained (node TEXT PRIMARY KEY);"
    "CREATE TABLE settings (name TEXT PRIMARY KEY, body BLOB NOT NULL);"
    /* last_job is the highest ID of a database that this one has replaced. */
    "CREATE TABLE coordinator (epoch INTEGER NOT NULL, last_job INTEGER NOT NULL);"
    "INSERT INTO coordinator VALUES (0, 0);"
    "PRAGMA application_id = " G_STRINGIFY(APPLICATION) ";",
};
/* clang-format on */

enum {
    FORMAT = G_N_ELEMENTS(STEPS)
};

bool rw_schema_check(RwSql *sql, int64_t *format, GError **error)
{
    int64_t application, tables;
    if (!rw_sql_number(sql, "PRAGMA user_version", format, error) ||
        !rw_sql_number(sql, "PRAGMA application_id", &application, error))
        return false;
    if (application == APPLICATION && *format > FORMAT)
        return rw_fail(error, RW_ERROR_REFUSED,
                       "%s has format %d, from a newer rankwise; this one reads up to %d",
                       rw_sql_path(sql), (int)*format, FORMAT);
    if (!rw_sql_number(sql, "SELECT count(*) FROM sqlite_schema", &tables, error))
        return false;
    return (application == APPLICATION ? *format > 0 : *format == 0 && tables == 0) ||
           rw_fail(error, RW_ERROR_REFUSED, "%s is not a database of rankwise", rw_sql_path(sql));
}

bool rw_schema_upgrade(RwSql *sql, int64_t format, GError **error)
{
    if (format == FORMAT)
        return true;
    g_autoptr(GString) script = g_string_new("BEGIN;");
    while (format < FORMAT)
        g_string_append(script, STEPS[format++]);
    g_string_append_printf(script, "PRAGMA user_version = %d; COMMIT;", FORMAT);
    return rw_sql_script(sql, script->str, error);
}
