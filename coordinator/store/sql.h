/* SQLite with GError, and statements that are prepared once. */
#pragma once
#include <sqlite3.h>

#include "common/message.h"

typedef struct {
    sqlite3 *db;
    GHashTable *statements; /* by the address of their text */
    GError *unheeded;       /* the first failure for which the caller passed no GError */
} RwSql;

/* `flags` are those of sqlite3_open_v2. */
bool rw_sql_open(RwSql *sql, const char *path, int flags, GError **error);
void rw_sql_close(RwSql *sql);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwSql, rw_sql_close)
const char *rw_sql_path(const RwSql *sql);

/* Fails, once, if something has failed unheeded: what was decided from it must not be kept. */
bool rw_sql_heed(RwSql *sql, GError **error);

/* Runs a script, and drops any rows. */
bool rw_sql_script(RwSql *sql, const char *script, GError **error);

/* A statement under way, which is reset at the end of its scope. */
typedef sqlite3_stmt RwQuery;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwQuery, sqlite3_reset)

/* `text` must be a literal. `types` has a letter for each parameter: i for int64_t, d for a double,
 * s for a string, m for a message. Returns NULL if the statement is bad, which the two below
 * report. */
RwQuery *rw_sql_query(RwSql *sql, const char *text, const char *types, ...);

/* Steps to the next row. False at the end, and on error. */
bool rw_sql_next(RwSql *sql, RwQuery *query, GError **error);
/* Runs a statement that gives no rows, and resets it. */
bool rw_sql_run(RwSql *sql, RwQuery *query, GError **error);
/* The first column of each row, as text. It resets the statement. */
GPtrArray *rw_sql_collect(RwSql *sql, RwQuery *query, GError **error);
/* The one number that a statement without parameters gives. */
bool rw_sql_number(RwSql *sql, const char *text, int64_t *number, GError **error);

/* Messages are stored with a checksum. One that does not match is RW_ERROR_DAMAGED. */
void *rw_sql_message(RwQuery *query, int column, const ProtobufCMessageDescriptor *type,
                     GError **error);
