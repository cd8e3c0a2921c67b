/* What the files of the gRPC wrapper share. */
#pragma once
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#if __has_include(<grpc/credentials.h>)
#include <grpc/credentials.h>
#endif

#include "common/rpc/rpc.h"

typedef void (*RwRpcDone)(void *data, bool ok);

grpc_completion_queue *rw_rpc_queue(void);
/* A tag for one operation on the queue. `done` runs on the main context when it completes. */
void *rw_rpc_tag(RwRpcDone done, void *data);

/* Of grpc_arg: these, and then the settings of every channel and server. Of two with one name, the
 * first counts. */
GArray *rw_rpc_settings(const grpc_arg *own, guint count);
#define RW_RPC_ARGUMENTS(settings)                                                                 \
    (&(grpc_channel_args){(settings)->len, (grpc_arg *)(settings)->data})

/* Wraps a call that a server received, taking the call and the metadata. */
RwStream *rw_stream_adopt(grpc_call *call, const grpc_metadata_array *headers);

#define SETTING(name, number)                                                                      \
    {                                                                                              \
        GRPC_ARG_INTEGER, name, .value.integer = number                                            \
    }
