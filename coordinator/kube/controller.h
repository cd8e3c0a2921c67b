/* The runner for Kubernetes: a controller for MPIJobs, and for other controllers' gated pods.
 *
 * It is driven by levels, not by edges. Whatever happens to an MPIJob or a gang, in the cluster or
 * in the core, has it looked at again as a whole, and the next step is taken from what is there. */
#pragma once
#include "common/kube/kube.h"
#include "coordinator/engine/runner.h"

typedef struct {
    gboolean named_only; /* take only the MPIJobs whose managedBy is ours */
    char *domain;        /* added to host names; may be NULL */
} RwKubeSettings;

/* Runs the main context until it has read the cluster and adopted the jobs that run there, so that
 * no agent is told to let go of one. Borrows all three. */
RwRunner *rw_controller_new(RwEngine *engine, RwKube *kube, const RwKubeSettings *settings,
                            GError **error);
