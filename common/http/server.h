/* libmicrohttpd, run from the main loop. */
#pragma once
#include <microhttpd.h>

#include "common/base.h"

typedef struct RwHttp RwHttp;

/* The flags and options are the library's. Returns NULL, with errno set, if it cannot listen. */
RwHttp *rw_http_new(unsigned flags, int port, MHD_AccessHandlerCallback on_request, void *data,
                    const struct MHD_OptionItem *options);
/* Sends what it can first. No connection may be suspended. */
void rw_http_free(RwHttp *http);

int rw_http_port(const RwHttp *http);
/* Goes on with a suspended connection. */
void rw_http_resume(RwHttp *http, struct MHD_Connection *connection);
