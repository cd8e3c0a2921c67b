#include "coordinator/store/schema.h"

#include "common/error.h"

#define APPLICATION 0x52616e6b /* "Rank" */

/* Step N makes format N + 1. A released step never changes. A new kind of event needs a step too,
 * if only an empty one, since an earlier release would take it for damage. tests/data/formats has
 * a database of each format. */
static const char *const STEPS[] = {
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, key TEXT UNIQUE, owner TEXT, batch TEXT,"
    "    app TEXT, ended INTEGER NOT NULL DEFAULT 0, succeeded INTEGER, state INTEGER,"
    "    start_time REAL, end_time REAL, core_seconds REAL, cpu_seconds REAL);"
    "CREATE INDEX sound ON jobs (batch) WHERE batch IS NOT NULL AND succeeded IS NOT 0;"
    "CREATE INDEX batches ON jobs (batch) WHERE batch IS NOT NULL;"
    "CREATE INDEX unfinished ON jobs (id) WHERE NOT ended;"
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
