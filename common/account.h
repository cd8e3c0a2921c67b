/* The local users on whose behalf the system-wide service acts. */
#pragma once
#include "common/message.h"

/* The process at the other end of a Unix socket. Refuses an account that may not log in. */
Rw__Account *rw_account_of_peer(int socket, GError **error);
Rw__Account *rw_account_of_self(GError **error);

/* Both go by the user database as it is now. The first fails if the account is gone or barred. */
bool rw_account_check(const Rw__Account *account, GError **error);
bool rw_account_is_in_group(const Rw__Account *account, const char *group);

/* Makes this process the user's for good, with their groups and hard limits. It keeps its open
 * files, and the user cannot trace it to get at them. Call it before there is any thread. */
bool rw_account_assume(const Rw__Account *account, GError **error);
