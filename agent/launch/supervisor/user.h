/* Under the system-wide service: the supervisor's step from root to the job's user. */
#pragma once
#include "common/message.h"

/* For good. No program that this process starts afterwards inherits anything of root's, as long as
 * its descriptors above the standard three are closed. */
bool rw_user_become(const Rw__Account *account, GError **error);
