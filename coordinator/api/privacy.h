/* Keeps each user of the system-wide service to what is theirs. Apps and keys are stored as
 * USER/NAME, so that two users' names never meet, and each sees their own without the prefix. */
#pragma once
#include "coordinator/api/admin.h"

/* Refuses the call, or rewrites its request. A method that has no rule is for operators. */
bool rw_privacy_confine(RwCall *call, const Rw__Account *account, GError **error);
/* Takes from a reply what is not the caller's. */
void rw_privacy_narrow(const RwCall *call, void *reply);

/* Safe to repeat. An empty name stays empty. */
void rw_privacy_qualify_app(const RwCall *call, char **app);
