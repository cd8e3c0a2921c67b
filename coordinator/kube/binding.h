/* What is added to an MPIJob's pods so that each rank is bound, in images that hold nothing of
 * ours. The shim arrives in a ConfigMap and the pod's plan through the downward API, both of which
 * the `restricted` Pod Security level allows. No I/O, but for reading the shim. */
#pragma once
#include "common/json.h"
#include "common/topology.h"

/* On a launcher's pod, once they are known: a line "POD ADDRESS" for each worker. With it the job
 * starts where cluster DNS is missing, or slow, or has cached that a name does not exist. */
#define RW_ADDRESSES_ANNOTATION "rankwise.io/addresses"
/* On a pod with a steward. */
#define RW_OFFER_ANNOTATION "rankwise.io/offer"

/* The shim, as an immutable ConfigMap named after its content. It must exist in a job's namespace
 * before the job's pods start. Jobs share it, so it has no namespace or owner set. */
json_t *rw_binding_shim_new(const char *shim_path, GError **error);

/* The ranks of one pod, in rising order. With none, the pod is left unbound: it runs in the shared
 * pool, or its node enforces no cpusets. The pod's cpuset must be the union of the ranks' CPUs. */
typedef struct {
    Rw__Binding *const *bindings;
    size_t n_bindings;
    RwTopology *topology; /* of the pod's node */
} RwPodPlan;

typedef struct {
    const json_t *shim;         /* from rw_binding_shim_new */
    const char *implementation; /* spec.mpiImplementation */
    const char *hostfile;       /* its path in the launcher */
    unsigned start_seconds;     /* how long the launcher waits for workers; 0 not to wait */
} RwJobBinding;

/* Both change a pod or pod template that is otherwise complete. The plan goes into annotations
 * alone. A launcher that is no worker has an empty plan. */
void rw_binding_add_to_worker(json_t *pod, const RwJobBinding *job, const RwPodPlan *plan);
void rw_binding_add_to_launcher(json_t *pod, const RwJobBinding *job, const RwPodPlan *plan);

/* For a worker that has had the above, and whose container has a command. */
void rw_binding_add_steward(json_t *pod);
/* Only the annotations. */
void rw_binding_annotate(json_t *pod, const RwPodPlan *plan);
/* Appends the lines of the shim's map. */
void rw_binding_format_map(const RwPodPlan *plan, char ending, GString *text);

/* What follows "HOST:SLOTS" on the pod's lines of the host file. Often empty. */
char *rw_binding_host_suffix(const RwJobBinding *job, const RwPodPlan *plan);
