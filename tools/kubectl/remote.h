/* The coordinator of a cluster, reached through the API server's proxy. So it needs no address of
 * its own, and nothing but the user's kubeconfig. */
#pragma once
#include "common/kube/kube.h"

/* Calls a path of the REST API, such as "/v1/nodes", as the kubeconfig's user. `done` may run
 * before this returns, and gets the coordinator's own errors as they were. */
void rw_remote_call(RwKube *kube, RwKubeVerb verb, const char *path, const json_t *body,
                    RwKubeDone done, void *data);

/* Calls a method with a packed request, and runs the main context until its packed reply is here.
 */
GBytes *rw_remote_call_packed(RwKube *kube, const char *method, GBytes *request, GError **error);
