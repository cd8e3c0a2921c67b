/* What makes the admin service one for all users of a machine: it knows each caller's account,
 * keeps each to their own jobs, and limits what each can take up. */
#pragma once
#include "coordinator/api/admin.h"

typedef struct {
    const char *operators; /* a group, which need not exist */
    uint32_t most_jobs;    /* unfinished, for each user */
    uint64_t log_limit;    /* for each job */
} RwServiceSettings;

/* Becomes the admin's `service`. Expects to be in the state directory. */
RwService *rw_service_new(RwAdmin *admin, const RwServiceSettings *settings, GError **error);
void rw_service_free(RwService *service);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwService, rw_service_free)

/* The user whose token is in an Authorization header, or NULL. Both arguments may be NULL. */
const char *rw_service_identify(const RwService *service, const char *header, bool for_dashboard);
void *rw_method_get_token(RwAdmin *admin, RwCall *call, GError **error);

/* Before a call's handler: refuses it, or confines its request to the caller. */
bool rw_service_authorize(RwService *service, RwCall *call, GError **error);
/* Before the caller's submissions become jobs. */
bool rw_service_admit(RwService *service, const RwCall *call, GPtrArray *submissions,
                      GError **error);
