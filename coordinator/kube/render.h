/* The objects of an MPIJob, under the names and labels that mpi-operator gives them. No I/O. */
#pragma once
#include "coordinator/kube/seats.h"
#include "coordinator/kube/spec.h"

typedef struct {
    const RwSpec *spec; /* without a fault */
    const json_t *shim;
    const char *domain; /* of the cluster; may be NULL */

    /* NULL until the job is placed. Pods then come out unplaced, and at their smallest. */
    const RwJob *job;
    const GArray *seats;
    const RwCluster *cluster;
    const char *seal_key;
    bool has_saved; /* for a resize by restart */
} RwRender;

/* Worker pods, which the launcher is not among. */
uint32_t rw_render_count_workers(const RwRender *render);
char *rw_render_worker_name(const RwSpec *spec, uint32_t index);
char *rw_render_launcher_name(const char *mpijob);

/* The ownerReferences of what the MPIJob owns. */
json_t *rw_render_owners(const RwSpec *spec);

json_t *rw_render_service(const RwSpec *spec);
/* Without its keys, which take time to make. */
json_t *rw_render_secret(const RwSpec *spec);
/* `pods` are the job's present ones. */
json_t *rw_render_config_map(const RwRender *render, const GPtrArray *pods);

json_t *rw_render_worker(const RwRender *render, uint32_t index);
json_t *rw_render_launcher_pod(const RwRender *render);
/* A batch Job, which is suspended unless the job is placed. */
json_t *rw_render_launcher(const RwRender *render);

/* These two need the job and the cluster, but not the seats. */
/* The job's open offer, as common/steward.h describes it. */
char *rw_render_offer(const RwRender *render, uint64_t id, double deadline);
/* A patch that brings the plan on a pod up to date after a resize, or NULL if it is. */
json_t *rw_render_new_notes(const RwRender *render, const json_t *pod);
