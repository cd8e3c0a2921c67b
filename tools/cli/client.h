/* Calls the system-wide service, or else the coordinator of this user's state directory, where it
 * starts again any daemon that has died. */
#pragma once
#include "common/message.h"

/* Names an open socket. With it, calls go there and no daemon is looked for: see tools/kubectl. */
#define RW_RELAY_VARIABLE "RANKWISE_RELAY"

typedef enum {
    RW_CLIENT_IF_UP,
    RW_CLIENT_BRING_UP,
} RwClientMode;

typedef struct RwClient RwClient;

RwClient *rw_client_open(RwClientMode mode, GError **error);
void rw_client_free(RwClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwClient, rw_client_free)

/* NULL for the system-wide service. */
const char *rw_client_home(const RwClient *client);

/* What this user sends to REST and gRPC, or the dashboard sends for them. */
char *rw_client_token(RwClient *client, bool for_dashboard, GError **error);

/* Returns the method's reply. Runs the main context meanwhile. A NULL request is an empty one. */
void *rw_client_call(RwClient *client, const char *method, const void *request, GError **error);

/* For methods whose request is an Rw__JobRef. */
Rw__Job *rw_client_call_on_job(RwClient *client, const char *method, const char *id,
                               GError **error);
/* An array of Rw__Job, from every page. A batch without jobs is an error. */
GPtrArray *rw_client_list_jobs(RwClient *client, const Rw__ListJobsRequest *filters,
                               GError **error);
GPtrArray *rw_client_list_batch(RwClient *client, const char *batch, GError **error);
/* From every page. */
Rw__NodeList *rw_client_list_nodes(RwClient *client, GError **error);
/* Returns after a second at most, with the job as it then is. */
Rw__Job *rw_client_await(RwClient *client, const char *id, bool until_started, GError **error);
