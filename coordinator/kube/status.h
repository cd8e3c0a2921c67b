/* An MPIJob's status, kept as mpi-operator keeps it, with one more condition: Scheduled. */
#pragma once
#include "coordinator/kube/pod.h"

/* These change a copy of the MPIJob. A condition that changes its status or reason goes last. */
void rw_status_set(json_t *mpijob, const char *type, bool status, const char *reason,
                   const char *message);

void rw_status_accept(json_t *mpijob, bool suspended);
void rw_status_set_running(json_t *mpijob);
/* With `reason` NULL it has succeeded. */
void rw_status_finish(json_t *mpijob, const char *reason, const char *message);
/* `launcher` is its batch Job, and may be NULL. */
void rw_status_count(json_t *mpijob, const GPtrArray *pods, const json_t *launcher);

/* The condition that ended an MPIJob or a batch Job, or NULL. */
json_t *rw_status_ending(const json_t *object);
/* Whether the job has ever saved for a resize. */
bool rw_status_has_restarted(const json_t *mpijob);
