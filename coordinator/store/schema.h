/* The database's tables, and the way from each earlier format to today's. */
#pragma once
#include "coordinator/store/sql.h"

/* Reads only. Gives the format, which is 0 for an empty database. Refuses one that a newer release
 * or another program wrote. */
bool rw_schema_check(RwSql *sql, int64_t *format, GError **error);
/* From that format to today's, whole or not at all. */
bool rw_schema_upgrade(RwSql *sql, int64_t format, GError **error);
