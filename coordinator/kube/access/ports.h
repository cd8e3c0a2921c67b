/* Where a cluster's users call: REST and gRPC, with a certificate for the Service's names. */
#pragma once
#include "coordinator/api/guard.h"
#include "coordinator/kube/identity/gate.h"

typedef struct RwPorts RwPorts;

/* Borrows all. `space` is the Service's namespace. The certificate follows the gate's authority. */
RwPorts *rw_ports_open(RwGuard *guard, RwGate *gate, const char *space, GError **error);
void rw_ports_close(RwPorts *ports);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwPorts, rw_ports_close)
