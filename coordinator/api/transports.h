/* The three ways to the admin service. Free each before the service. */
#pragma once
#include "common/http/access.h"
#include "common/rpc/rpc.h"
#include "coordinator/api/guard.h"

/* For this user's CLI. */
typedef struct RwLocalApi RwLocalApi;
RwLocalApi *rw_local_api_new(RwAdmin *admin, const char *socket_path, GError **error);
/* For every user's, once the admin service is system-wide. */
RwLocalApi *rw_local_api_new_public(RwAdmin *admin, GError **error);
void rw_local_api_free(RwLocalApi *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwLocalApi, rw_local_api_free)

/* Both listen on loopback, on any free port if given 0, and note their address in the status. */
typedef struct RwGrpcApi RwGrpcApi;
RwGrpcApi *rw_grpc_api_new(RwAdmin *admin, const RwAccess *access, int port, GError **error);
/* Over TLS, for whoever the guard lets in. */
RwGrpcApi *rw_grpc_api_new_guarded(RwGuard *guard, const char *address, const RwRpcTls *tls,
                                   GError **error);
void rw_grpc_api_renew(RwGrpcApi *api, const RwRpcTls *tls);
void rw_grpc_api_free(RwGrpcApi *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwGrpcApi, rw_grpc_api_free)

typedef struct RwRestApi RwRestApi;
RwRestApi *rw_rest_api_new(RwAdmin *admin, const RwAccess *access, int port, GError **error);
/* HTTPS on a listening socket, which it takes, for whoever the guard lets in. It borrows the PEM.
 */
RwRestApi *rw_rest_api_new_guarded(RwGuard *guard, int listener, const char *certificate,
                                   const char *key, GError **error);
void rw_rest_api_free(RwRestApi *api);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwRestApi, rw_rest_api_free)
