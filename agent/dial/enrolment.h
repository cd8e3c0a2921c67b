/* Trades an agent's token for a certificate, on a new key. */
#pragma once
#include "common/rpc/rpc.h"

/* `tls` is NULL if it failed, perhaps without an error. Borrows both. */
typedef void (*RwEnrolled)(const RwRpcTls *tls, const GError *error, void *data);

/* `done` runs once, also if the stream is cancelled. After that the stream is gone. */
RwStream *rw_enrol(const char *address, const char *authority, const char *token, RwEnrolled done,
                   void *data);
