#include "coordinator/store/sql.h"

#include <errno.h>
#include <zlib.h>

#include "common/error.h"

const char *rw_sql_path(const RwSql *sql)
{
    return sqlite3_db_filename(sql->db, "main") ?: "the database";
}

static bool fail(RwSql *sql, GError **error)
{
    int code = sqlite3_errcode(sql->db), number = sqlite3_system_errno(sql->db);
    const char *path = rw_sql_path(sql);
    if (error == NULL && sql->unheeded == NULL)
        error = &sql->unheeded;
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return rw_fail(error, RW_ERROR_DAMAGED,
                       "%s is damaged (%s); `rankwise restore` puts a backup in its place", path,
                       sqlite3_errmsg(sql->db));
    if (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        return rw_fail(error,
                       number == ENOSPC || number == EDQUOT ? RW_ERROR_EXHAUSTED : RW_ERROR_FAILED,
                       "%s: %s: %s", path, sqlite3_errmsg(sql->db), g_strerror(number));
    return rw_fail(error, code == SQLITE_FULL ? RW_ERROR_EXHAUSTED : RW_ERROR_FAILED, "%s: %s",
                   path, sqlite3_errmsg(sql->db));
}

bool rw_sql_heed(RwSql *sql, GError **error)
{
    if (sql->unheeded == NULL)
        return true;
    g_propagate_error(error, g_steal_pointer(&sql->unheeded));
    return false;
}

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

bool rw_sql_open(RwSql *sql, const char *path, int flags, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL); /* never a URI */
    sql->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if (sqlite3_open_v2(absolute, &sql->db, flags, NULL) != SQLITE_OK)
        return fail(sql, error);
    sqlite3_busy_timeout(sql->db, 2000);
    return true;
}

void rw_sql_close(RwSql *sql)
{
    g_clear_pointer(&sql->statements, g_hash_table_unref);
    g_clear_error(&sql->unheeded);
    sqlite3_close(g_steal_pointer(&sql->db));
}

bool rw_sql_script(RwSql *sql, const char *script, GError **error)
{
    return sqlite3_exec(sql->db, script, NULL, NULL, NULL) == SQLITE_OK || fail(sql, error);
}

/* SQLite checks its own structure, but not what a row holds. */
typedef uint32_t Checksum;

static Checksum checksum_of(const uint8_t *data, size_t size)
{
    return GUINT32_TO_LE(crc32_z(0, data, size));
}

static void bind_message(RwQuery *query, int index, const void *message)
{
    uint8_t *data = g_malloc(protobuf_c_message_get_packed_size(message) + sizeof(Checksum));
    size_t size = protobuf_c_message_pack(message, data);
    Checksum sum = checksum_of(data, size);
    memcpy(data + size, &sum, sizeof sum);
    sqlite3_bind_blob64(query, index, data, size + sizeof sum, g_free);
}

RwQuery *rw_sql_query(RwSql *sql, const char *text, const char *types, ...)
{
    RwQuery *query = g_hash_table_lookup(sql->statements, text);
    if (query == NULL) {
        if (sqlite3_prepare_v2(sql->db, text, -1, &query, NULL) != SQLITE_OK)
            return NULL;
        g_hash_table_insert(sql->statements, (gpointer)text, query);
    }
    va_list values;
    va_start(values, types);
    for (int i = 0; types[i] != '\0'; i++) {
        if (types[i] == 'i')
            sqlite3_bind_int64(query, i + 1, va_arg(values, int64_t));
        else if (types[i] == 'd')
            sqlite3_bind_double(query, i + 1, va_arg(values, double));
        else if (types[i] == 's')
            sqlite3_bind_text(query, i + 1, g_strdup(va_arg(values, const char *)), -1, g_free);
        else
            bind_message(query, i + 1, va_arg(values, const void *));
    }
    va_end(values);
    return query;
}

bool rw_sql_next(RwSql *sql, RwQuery *query, GError **error)
{
    int result = query != NULL ? sqlite3_step(query) : SQLITE_ERROR;
    return result == SQLITE_ROW || (result != SQLITE_DONE && fail(sql, error));
}

bool rw_sql_run(RwSql *sql, RwQuery *query, GError **error)
{
    g_autoptr(RwQuery) running = query;
    return (running != NULL && sqlite3_step(running) == SQLITE_DONE) || fail(sql, error);
}

GPtrArray *rw_sql_collect(RwSql *sql, RwQuery *query, GError **error)
{
    g_autoptr(RwQuery) running = query;
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    while (rw_sql_next(sql, running, error))
        g_ptr_array_add(texts, g_strdup((const char *)sqlite3_column_text(running, 0)));
    return texts;
}

bool rw_sql_number(RwSql *sql, const char *text, int64_t *number, GError **error)
{
    g_autoptr(RwQuery) query = rw_sql_query(sql, text, "");
    int result = query != NULL ? sqlite3_step(query) : SQLITE_ERROR;
    *number = result == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
    if (result == SQLITE_DONE)
        return rw_fail(error, RW_ERROR_DAMAGED, "%s is damaged: a row is missing",
                       rw_sql_path(sql));
    return result == SQLITE_ROW || fail(sql, error);
}

void *rw_sql_message(RwQuery *query, int column, const ProtobufCMessageDescriptor *type,
                     GError **error)
{
    const uint8_t *data = sqlite3_column_blob(query, column);
    ssize_t size = sqlite3_column_bytes(query, column) - (ssize_t)sizeof(Checksum);
    if (size >= 0 &&
        memcmp(data + size, &(Checksum){checksum_of(data, (size_t)size)}, sizeof(Checksum)) == 0)
        return rw_message_unpack(type, data, (size_t)size, error);
    g_set_error(error, RW_ERROR, RW_ERROR_DAMAGED, "a stored %s fails its checksum",
                type->short_name);
    return NULL;
}
