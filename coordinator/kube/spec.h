/* An MPIJob's spec and annotations, with their defaults, checked. */
#pragma once
#include "coordinator/kube/pod.h"

typedef struct {
    json_t *object; /* a reference to the MPIJob, from which the rest is borrowed */
    const char *name, *space, *uid;
    const char *implementation;
    const char *clean_policy;
    json_t *run_policy;        /* may be NULL */
    json_t *launcher, *worker; /* replica specs; `worker` may be NULL */
    uint32_t slots, workers;
    bool launcher_is_worker, waits_for_workers, suspended;

    Rw__Request *request; /* what the annotations say */
    bool sized;           /* by us, rather than by replicas and slots */
    double start_seconds;
    double kept_seconds; /* after it has ended; 0 for ever */
    uint64_t shm_bytes;  /* 0 if unstated */
    GArray *indexes;     /* of uint32_t, if it is an array */

    GError *fault; /* names the field. The rest is then filled in as far as it could be. */
} RwSpec;

RwSpec *rw_spec_new(json_t *mpijob);
void rw_spec_free(RwSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwSpec, rw_spec_free)

/* Whether the launcher's pod is all there is, and MPI is told of no host. */
static inline bool rw_spec_is_alone(const RwSpec *spec)
{
    return spec->worker == NULL && !spec->launcher_is_worker;
}

/* Whether the launcher's pod takes the first seat. */
static inline bool rw_spec_seats_launcher(const RwSpec *spec)
{
    return spec->worker == NULL || spec->launcher_is_worker;
}

/* Whether the first worker can have a steward, which a resize needs. */
static inline bool rw_spec_has_steward(const RwSpec *spec)
{
    const json_t *main = rw_pod_main(RW_AT(spec->worker, "template"));
    return spec->request->resizable != RW__REQUEST__RESIZABLE__NO &&
           !rw_spec_seats_launcher(spec) &&
           (json_array_size(RW_AT(main, "command")) > 0 ||
            json_array_size(RW_AT(main, "args")) == 0);
}

/* For a job that we size: what `slots` ranks need of all but CPU. `side` is as in amounts.h. */
json_t *rw_spec_amounts_per_slots(const RwSpec *spec, const char *side);

/* Takes the options among an object's annotations, and ignores all other annotations. `pod` is the
 * one that runs the program. */
bool rw_spec_read_options(const json_t *object, const json_t *pod, Rw__Request *request,
                          GError **error);

/* Whose job it is: ours by name, nobody's in particular, or another controller's. */
typedef enum {
    RW_MANAGED_BY_US,
    RW_MANAGED_BY_DEFAULT,
    RW_MANAGED_BY_OTHER,
} RwManager;

RwManager rw_spec_manager(const json_t *mpijob);
