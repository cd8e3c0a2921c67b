/* What MPI needs inside a pod: ssh keys, shared memory, and the variables that find the hosts. */
#pragma once
#include "coordinator/kube/spec.h"

#define RW_HOSTFILE "/etc/mpi/hostfile"

/* `ranks` are the pod's own, and `total` the job's. */
void rw_wire_worker(json_t *pod, const RwSpec *spec, uint32_t ranks);
void rw_wire_launcher(json_t *pod, const RwSpec *spec, uint32_t ranks, uint32_t total);
/* For the launcher of a job that has a steward. */
void rw_wire_for_resizing(json_t *pod, const RwSpec *spec, bool has_saved);
/* For the launcher of ranks that have cores of their own. */
void rw_wire_threads(json_t *pod, const RwSpec *spec, uint32_t cores_per_rank);
