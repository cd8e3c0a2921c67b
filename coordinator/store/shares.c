#include "coordinator/store/shares.h"

#include "coordinator/store/archive.h"

/* By then a charge has shrunk to a 4,000th. */
static const double REMEMBERED_SECONDS = 3 * 86400;

void rw_shares_restore(RwStore *store, RwOwners *owners, double now)
{
    /* Jobs that start within one minute decay alike. */
    static const char recent[] = "SELECT owner, avg(start_time), total(core_seconds) FROM jobs "
                                 "WHERE end_time > ? AND start_time > 0 "
                                 "GROUP BY owner, CAST(start_time / 60 AS INTEGER)";
    RwSql *sql = rw_store_sql(store);
    g_autoptr(RwQuery) row = rw_sql_query(sql, recent, "d", now - REMEMBERED_SECONDS);
    while (rw_sql_next(sql, row, NULL))
        rw_owner_charge(rw_owners_get(owners, (const char *)sqlite3_column_text(row, 0) ?: ""),
                        sqlite3_column_double(row, 2), sqlite3_column_double(row, 1), now);
}
