/* What the controller knows of the cluster: a watch on each kind that it reads, and indexes. */
#pragma once
#include "common/kube/watch.h"
#include "coordinator/kube/pod.h"

typedef enum {
    RW_MIRROR_NODES,
    RW_MIRROR_SPACES,
    RW_MIRROR_PODS,
    RW_MIRROR_JOBS,
    RW_MIRROR_MPIJOBS,
    RW_MIRROR_QUOTAS,
    RW_MIRROR_DEPLOYMENTS,
    RW_MIRROR_KINDS,
} RwMirrorKind;

typedef struct RwMirror RwMirror;

/* As RwKubeWatchHandler.changed, once the indexes are current. */
typedef void (*RwMirrorChanged)(RwMirrorKind kind, json_t *before, json_t *after, void *data);

RwMirror *rw_mirror_new(RwKube *kube, RwMirrorChanged changed, void *data);
void rw_mirror_free(RwMirror *mirror);
bool rw_mirror_is_synced(const RwMirror *mirror);

const RwKubeKind *rw_mirror_kind(RwMirrorKind kind);

/* All of these borrow the objects. The arrays are the caller's. */
json_t *rw_mirror_get(const RwMirror *mirror, RwMirrorKind kind, const char *space,
                      const char *name);
GPtrArray *rw_mirror_list(const RwMirror *mirror, RwMirrorKind kind);
/* By name. */
GPtrArray *rw_mirror_pods_of(const RwMirror *mirror, const char *work);
/* Live ones only. */
GPtrArray *rw_mirror_pods_on(const RwMirror *mirror, const char *node);
GPtrArray *rw_mirror_shy_pods(const RwMirror *mirror);
/* The stand-ins that show an MPIJob's or a gang's demand. */
GPtrArray *rw_mirror_stand_ins(const RwMirror *mirror, const char *digest);
guint rw_mirror_count_stand_ins(const RwMirror *mirror);
GPtrArray *rw_mirror_quotas(const RwMirror *mirror, const char *space);

/* Whether Kubeflow's own controller is deployed for this namespace. */
bool rw_mirror_has_operator(const RwMirror *mirror, const char *space);
/* Changes when that does. */
guint rw_mirror_count_operators(const RwMirror *mirror);

/* An MPIJob or a gang is known as "NAMESPACE/NAME/UID", where a gang has this for a UID. */
#define RW_GANG_UID "gang"
/* That of an MPIJob, or of what a pod or batch Job is part of; NULL if none. */
char *rw_work_id_of(RwMirrorKind kind, const json_t *object);
/* A job's key in the core starts with it. */
char *rw_work_id_in_key(const char *key);
