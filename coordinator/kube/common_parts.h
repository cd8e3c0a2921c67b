/* The objects of a cluster repeat each other: a thousand pods have one list of tolerations between
 * them. Whatever is kept for long therefore shares its parts with what was kept before. */
#pragma once
#include "common/kube/kube.h"

/* Swaps what an object or array holds for equal values, none of which may be changed afterwards. */
void rw_share_common_parts(json_t *container);
