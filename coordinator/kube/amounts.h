/* Amounts of resources, as JSON objects from a name to a whole number. "cpu" is in thousandths. */
#pragma once
#include "coordinator/kube/pod.h"

/* A quantity such as "500m", "2Gi" or 4, rounded up. -1 if it is none. */
int64_t rw_amount_parse(const char *name, const json_t *quantity);
/* As a quantity. */
json_t *rw_amount_format(const char *name, int64_t amount);

/* From a map of quantities, such as a node's allocatable. */
json_t *rw_amounts_parse(json_t *quantities);

/* `side` is "requests" or "limits". A missing request is the limit. */
json_t *rw_amounts_of_container(const json_t *container, const char *side);
/* While it is being resized, the more of what a container has and what it asks for, unless its node
 * can never give that. */
json_t *rw_amounts_held(const json_t *pod, const json_t *container, const char *side);
/* As kube-scheduler counts: with sidecars, the largest init container, overhead, and one "pods". */
json_t *rw_amounts_of_pod(const json_t *pod, const char *side);

int64_t rw_amount(const json_t *amounts, const char *name);
void rw_amounts_add(json_t *to, json_t *amounts, int64_t times);
/* Raises each of `to` to at least that in `amounts`. */
void rw_amounts_raise(json_t *to, json_t *amounts);
