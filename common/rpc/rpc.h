/* gRPC's C core on the GLib main loop, with protobuf-c messages.
 *
 * Every call is an RwStream, on the client and on the server; a unary call is a stream with one
 * message each way. All callbacks run on the default main context, never from within a call made
 * here. */
#pragma once
#include "common/message.h"

#define RW_AGENT_METHOD "/rankwise.v1.Agent/Connect"
#define RW_ENROL_METHOD "/rankwise.v1.Identity/Enrol"
/* For how long its certificate lets an agent connect. An open connection outlives it. */
#define RW_ENROLMENT_SECONDS (24L * 3600)

typedef struct RwStream RwStream;
typedef struct RwRpcServer RwRpcServer;

typedef struct {
    /* Borrows the message. */
    void (*received)(RwStream *stream, const void *message, void *data);
    /* The last callback, after which the stream is gone. `error` is NULL after an orderly end. */
    void (*closed)(RwStream *stream, const GError *error, void *data);
    /* Optional. The other side will send no more. */
    void (*drained)(RwStream *stream, void *data);
} RwStreamHandler;

/* The name in the certificate of every secure server. Its address may be any. */
#define RW_RPC_SERVER_NAME "coordinator.rankwise.internal"

/* All PEM, and all borrowed. A client may have no certificate and key of its own. */
typedef struct {
    const char *authority, *certificate, *key;
} RwRpcTls;

/* Bracket all other use. Stopping runs the main context until every stream has closed, so free
 * servers and cancel client streams first. */
void rw_rpc_start(void);
void rw_rpc_stop(void);

/* Either side. Sending copies the message, and does nothing on a stream that is ending. */
void rw_stream_send(RwStream *stream, const void *message);
void rw_stream_cancel(RwStream *stream);

/* Client: calls `method`, such as RW_AGENT_METHOD, on a connection of its own, over TLS unless
 * `tls` is NULL. If the server cannot be reached, the stream closes with that error. */
RwStream *rw_stream_connect_tls(const char *address, const RwRpcTls *tls, const char *method,
                                const ProtobufCMessageDescriptor *incoming,
                                const RwStreamHandler *handler, void *data);

/* Server: must answer each new call with rw_stream_accept or rw_stream_finish. */
typedef void (*RwRpcCalled)(RwStream *stream, const char *method, void *data);

/* `address` is "HOST:PORT" or "unix:PATH". With port 0 the kernel picks one. */
RwRpcServer *rw_rpc_server_new(const char *address, RwRpcCalled called, void *data, GError **error);
/* Likewise over TLS. It refuses a certificate from another authority, but not a client that has
 * none: ask rw_stream_peer. */
RwRpcServer *rw_rpc_server_new_tls(const char *address, const RwRpcTls *tls, RwRpcCalled called,
                                   void *data, GError **error);
/* For the connections to come. */
void rw_rpc_server_renew(RwRpcServer *server, const RwRpcTls *tls);
int rw_rpc_server_port(const RwRpcServer *server);
/* Gives replies under way a moment to leave, then closes every stream. */
void rw_rpc_server_free(RwRpcServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwRpcServer, rw_rpc_server_free)

void rw_stream_accept(RwStream *stream, const ProtobufCMessageDescriptor *incoming,
                      const RwStreamHandler *handler, void *data);
/* Ends the call after what has been sent, with `error` or, if that is NULL, success. */
void rw_stream_finish(RwStream *stream, const GError *error);
/* The value of a header that the client sent, or NULL. */
char *rw_stream_header(const RwStream *stream, const char *name);
/* The name in the certificate that the client showed, or NULL. */
char *rw_stream_peer(const RwStream *stream);
