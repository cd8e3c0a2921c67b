/* Handlers to resume in after a commit. They answer with the jobs that the call has acted on. */
#pragma once
#include "coordinator/api/admin.h"

/* The first of them, as an Rw__Job. */
void *rw_reply_with_job(RwAdmin *admin, RwCall *call, GError **error);
/* All of them, as an Rw__JobIds. */
void *rw_reply_with_ids(RwAdmin *admin, RwCall *call, GError **error);
