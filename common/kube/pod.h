/* What our daemons need as pods of the chart. */
#pragma once
#include "common/kube/watch.h"

/* The ConfigMap in which the coordinator says where it is, and which authority to trust. Agents go
 * by this, so they need neither cluster DNS nor kube-proxy. */
#define RW_ENDPOINT_NAME "rankwise-endpoint"
#define RW_ENDPOINT_ADDRESS "address"
#define RW_ENDPOINT_AUTHORITY "ca.crt"

/* "HOST:PORT" at the address in POD_IP, or on loopback outside a pod. */
char *rw_pod_address(int port);
/* A socket that listens there, or -1. */
int rw_pod_listen(int port, GError **error);

/* Watches one object of a core kind in the pod's own namespace. */
RwKubeWatch *rw_pod_watch(RwKube *kube, const char *plural, const char *name,
                          const RwKubeWatchHandler *handler, void *data);
