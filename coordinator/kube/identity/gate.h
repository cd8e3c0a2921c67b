/* The port by which agents come in from a cluster, over mutual TLS.
 *
 * An agent shows the token of its service account, which the kubelet has bound to its node, and
 * gets a day's certificate for that node's name. Only with this may it make any other call.
 * The gate also answers the kubelet's probes: the coordinator is ready once agents can find it. */
#pragma once
#include "common/kube/kube.h"
#include "common/rpc/rpc.h"
#include "coordinator/kube/identity/authority.h"

typedef struct RwGate RwGate;

/* `called` gets the streams of certified agents; rw_stream_peer is their node. */
RwGate *rw_gate_new(RwKube *kube, RwRpcCalled called, void *data, GError **error);
void rw_gate_free(RwGate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwGate, rw_gate_free)

/* Borrowed until the main loop goes on, which may replace it. */
const RwAuthority *rw_gate_authority(const RwGate *gate);
/* Has one function, or with NULL none, called whenever the authority may have changed. */
void rw_gate_observe(RwGate *gate, void (*renewed)(void *data), void *data);
