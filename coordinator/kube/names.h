/* The kinds, labels and annotations that the controller deals in. */
#pragma once
#include "common/kube/object.h"

#define RW_KIND(group, plural) (&(const RwKubeKind){group, plural})
#define RW_CONFIG_MAPS RW_KIND("/api/v1", "configmaps")
#define RW_EVENTS RW_KIND("/api/v1", "events")
#define RW_JOBS RW_KIND("/apis/batch/v1", "jobs")
#define RW_MPIJOBS RW_KIND("/apis/kubeflow.org/v2beta1", "mpijobs")
#define RW_PODS RW_KIND("/api/v1", "pods")
#define RW_SECRETS RW_KIND("/api/v1", "secrets")
#define RW_SERVICES RW_KIND("/api/v1", "services")

/* As mpi-operator labels its pods. */
#define RW_LABEL_OPERATOR "training.kubeflow.org/operator-name"
#define RW_LABEL_JOB_NAME "training.kubeflow.org/job-name"
#define RW_LABEL_ROLE "training.kubeflow.org/job-role"
#define RW_LABEL_INDEX "training.kubeflow.org/replica-index"
#define RW_LABEL_HOSTNAME "kubernetes.io/hostname"

#define RW_PREFIX "rankwise.io/"
/* Labels. The first two hold the UID of an MPIJob; the last is also the scheduling gate. */
#define RW_LABEL_MPIJOB RW_PREFIX "mpijob"
#define RW_LABEL_DEMAND RW_PREFIX "demand"
#define RW_GANG RW_PREFIX "gang"

/* Annotations of a pod that has been placed. */
#define RW_NOTE_JOB_ID RW_PREFIX "job-id"
#define RW_NOTE_NODE RW_PREFIX "node"
#define RW_NOTE_FIRST_RANK RW_PREFIX "first-rank"
#define RW_NOTE_ALLOCATION RW_PREFIX "allocation"

/* An MPIJob's condition, from when it has saved for a resize until it runs again. */
#define RW_RESTARTING "Restarting"

#define RW_NAME_OF(object) RW_TEXT_AT(object, "metadata", "name")
#define RW_SPACE_OF(object) RW_TEXT_AT(object, "metadata", "namespace")
#define RW_UID_OF(object) RW_TEXT_AT(object, "metadata", "uid")
#define RW_LABEL_OF(object, key) RW_TEXT_AT(object, "metadata", "labels", key)
#define RW_NOTE_OF(object, key) RW_TEXT_AT(object, "metadata", "annotations", key)
