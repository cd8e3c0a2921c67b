/* What a browser needs beyond the API: the dashboard's files, and protection from other sites. */
#pragma once
#include <microhttpd.h>

#include "coordinator/api/admin.h"

typedef struct {
    const char *path;
    const char *type;
    const char *start, *end;
} RwAsset;

/* NULL if the dashboard has no such file. The files hold no data, so anyone may fetch them. */
const RwAsset *rw_site_find(const char *path);

/* Sends a copy of the body, with the headers that every response has. */
enum MHD_Result rw_site_respond(struct MHD_Connection *connection, unsigned status,
                                const RwAsset *body);

/* The dashboard's token lies in a browser, so it can start no program and stop no daemon. */
bool rw_site_may_call(const RwMethod *method, GError **error);

/* Refuses a request that another site's page has made. On loopback it also refuses a foreign host
 * name, which is what a page that has pointed its own name at 127.0.0.1 would send. Either header
 * may be NULL. */
bool rw_site_check(const char *host, const char *origin, bool loopback, GError **error);
