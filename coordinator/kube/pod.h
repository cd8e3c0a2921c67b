/* Reading pods and pod templates. */
#pragma once
#include "coordinator/kube/objects.h"

#define RW_REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"

bool rw_pod_is(const json_t *pod, const char *phase);
/* Whether it still takes up room. */
bool rw_pod_is_live(const json_t *pod);
bool rw_pod_is_launcher(const json_t *pod);
bool rw_pod_is_gated(const json_t *pod);
/* Where it is bound, or else where we have sent it, or "". */
const char *rw_pod_node(const json_t *pod);

/* The container that runs MPI, and its status. Either may be NULL. */
json_t *rw_pod_main(const json_t *pod);
json_t *rw_pod_main_status(const json_t *pod);

/* Adds an entry, which it takes, to that container's `env`, unless the user has set the variable.
 */
void rw_pod_offer_variable(json_t *pod, json_t *variable);

/* The required terms of "podAffinity" or "podAntiAffinity", or NULL. */
json_t *rw_pod_terms(const json_t *pod, const char *affinity);

/* Why kube-scheduler or the kubelet turned it away, or NULL. */
const char *rw_pod_refusal(const json_t *pod);
bool rw_pod_was_evicted(const json_t *pod);

/* Narrows its node affinity by a requirement, which it takes. `kind` is "matchFields" or
 * "matchExpressions". */
void rw_pod_require(json_t *pod, const char *kind, json_t *requirement);
void rw_pod_require_node(json_t *pod, const char *node);
/* Removes our scheduling gate, and leaves any other. */
void rw_pod_lift_gate(json_t *pod);

/* Whether it runs on beside the pod's own containers. */
bool rw_container_is_sidecar(const json_t *init_container);
