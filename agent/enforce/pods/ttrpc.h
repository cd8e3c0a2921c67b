/* NRI's transport: two ttrpc connections multiplexed on one Unix socket. The runtime calls the
 * plugin on one, and the plugin calls the runtime on the other. */
#pragma once
#include "common/message.h"

typedef struct RwTtrpc RwTtrpc;

typedef struct {
    /* Returns the reply, which is then freed, or NULL for a method that it does not know. */
    void *(*serve)(const char *method, ProtobufCBinaryData payload, void *data);
    /* May free the connection. */
    void (*closed)(void *data);
} RwTtrpcHandler;

/* Takes the socket. */
RwTtrpc *rw_ttrpc_new(int socket, const RwTtrpcHandler *handler, void *data);
void rw_ttrpc_free(RwTtrpc *ttrpc);

/* Does not wait for the reply. A failure is logged. */
void rw_ttrpc_call(RwTtrpc *ttrpc, const char *service, const char *method, const void *request);
/* Whether a call has yet to be answered. */
bool rw_ttrpc_is_waiting(const RwTtrpc *ttrpc);
