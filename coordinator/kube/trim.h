/* The mirror holds every pod and node of the cluster. Most of each has no bearing on a plan. */
#pragma once
#include "coordinator/kube/mirror.h"

/* NULL for a kind that is kept whole. */
RwKubeTrim rw_trim_for(RwMirrorKind kind);
