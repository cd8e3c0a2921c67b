/* The mirror holds every pod and node of the cluster. Most of each has no bearing on a plan. */
#pragma once
#include "coordinator/kube/mirror.h"

/* What is left shares its parts with other objects. */
RwKubeTrim rw_trim_for(RwMirrorKind kind);
