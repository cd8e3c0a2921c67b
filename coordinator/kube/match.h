/* Selectors, affinities and taints, as kube-scheduler reads them. */
#pragma once
#include "coordinator/kube/pod.h"

/* A label selector. An empty one matches everything, and a missing one nothing. */
bool rw_match_labels(json_t *selector, const json_t *object);

bool rw_node_object_is_ready(const json_t *node);

/* Whether the node's name, labels, taints and state let the pod in. */
bool rw_match_node(const json_t *pod, const json_t *node);

/* Whether a term of `owner`'s pod affinity or anti-affinity means `other`. `space` is the Namespace
 * object of `other`, and may be NULL. */
bool rw_match_term(json_t *term, const json_t *owner, const json_t *other, const json_t *space);

/* Whether the two could not both have their host ports on one node. */
bool rw_match_ports(const json_t *pod, const json_t *other);
