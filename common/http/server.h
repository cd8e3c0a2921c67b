/* libmicrohttpd, run from the main loop.
 *
 * Nobody is ever kept waiting for room. Past the limit on connections or on buffered bytes, the
 * connection that has been quiet for longest is closed. */
#pragma once
#include <microhttpd.h>

#include "common/base.h"

typedef struct RwHttp RwHttp;

/* The flags and options are the library's. Returns NULL, with errno set, if it cannot listen. */
RwHttp *rw_http_new(unsigned flags, int port, unsigned most_connections,
                    MHD_AccessHandlerCallback on_request, void *data,
                    const struct MHD_OptionItem *options);
/* Sends what it can first. No connection may be suspended. */
void rw_http_free(RwHttp *http);

int rw_http_port(const RwHttp *http);

/* The connection has got further, and this much is now buffered for it. */
void rw_http_note(RwHttp *http, struct MHD_Connection *connection, size_t bytes);

/* A suspended connection is not closed for others, so keep them to half of the limit. */
void rw_http_suspend(RwHttp *http, struct MHD_Connection *connection);
void rw_http_resume(RwHttp *http, struct MHD_Connection *connection);
