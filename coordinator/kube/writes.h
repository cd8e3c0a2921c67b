/* Changes to the cluster. The mirror lags behind them, so a look at some work may ask for one that
 * is already made: an object takes one write at a time, until the mirror has shown its effect.
 *
 * Every write ends with the work being looked at again. An object that cannot be created makes the
 * work stumble. Bodies are borrowed. */
#pragma once
#include "coordinator/kube/work.h"

GHashTable *rw_writes_new(void);
/* For each change in the mirror. */
void rw_writes_notice(RwDesk *desk, RwMirrorKind kind, const json_t *object);

bool rw_work_is_writing(const RwWork *work, const RwKubeKind *kind, const char *name);
void rw_work_create(RwWork *work, const RwKubeKind *kind, const json_t *object);
void rw_work_patch(RwWork *work, const RwKubeKind *kind, const json_t *object, const json_t *patch);
/* Sets the CPU request and limit of its main container, in thousandths, without a restart. */
void rw_work_resize_pod(RwWork *work, const json_t *pod, int64_t cpu);
void rw_work_delete(RwWork *work, const RwKubeKind *kind, const json_t *object);
/* Of a changed copy of the MPIJob. */
void rw_work_write_status(RwWork *work, json_t *mpijob);

/* For an object of a kind that is not watched. It is created or, if the work already owns one of
 * that name, a ConfigMap's data is brought up to date. Returns whether that is done. */
bool rw_work_keep(RwWork *work, const RwKubeKind *kind, const json_t *object);
/* Whether such an object is known to exist. */
bool rw_work_has_kept(const RwWork *work, const RwKubeKind *kind);
/* The shim, which all the jobs of a namespace share. */
bool rw_work_keep_shim(RwWork *work);
