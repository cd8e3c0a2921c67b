/* Copies of a whole database. Any process may make or stage one, while a coordinator runs. */
#pragma once
#include "coordinator/store/store.h"

/* Replaces `copy`, whole or not at all, with the database as of one moment. */
bool rw_backup_make(const char *path, const char *copy, GError **error);

/* Checks a backup, and leaves it to take the database's place at the next rw_store_open. Its
 * waiting commands may have run since, so they are held: *held is how many. */
bool rw_backup_stage(const char *path, const char *backup, unsigned *held, GError **error);
/* Puts a staged backup in place, if there is one. Nobody may have the database open. */
bool rw_backup_take_staged(const char *path, GError **error);

/* Renames the database to PATH.old, in place of any earlier one. */
bool rw_backup_set_aside(const char *path, GError **error);
