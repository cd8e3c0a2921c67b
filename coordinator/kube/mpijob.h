/* Takes an MPIJob one step further. The steps are in files of their own, and share an RwVisit. */
#pragma once
#include "coordinator/kube/attempt.h"
#include "coordinator/kube/render.h"

/* Returns whether there is more to do for it, now or later. */
bool rw_mpijob_sync(RwWork *work);
/* Whether it is ours to run. */
bool rw_mpijob_is_taken(const RwDesk *desk, const json_t *mpijob);
/* For changes that would leave no trace by the time the job is looked at. */
void rw_mpijob_notice(RwWork *work, RwMirrorKind kind, json_t *before, json_t *after);

/* One look at an MPIJob. */
typedef struct {
    RwWork *work;
    json_t *mpijob; /* a copy, whose status is written afterwards if it has changed */
    GPtrArray *pods;
    json_t *launcher; /* its batch Job, or NULL */
    RwRender render;
} RwVisit;

/* mpijob_wait.c: until it has cores. */
void rw_mpijob_adopt(RwVisit *visit);
/* For a job that may grow, and was running when the coordinator started. */
void rw_mpijob_follow_workers(RwVisit *visit);
void rw_mpijob_wait(RwVisit *visit);
void rw_mpijob_suspend(RwVisit *visit);

/* mpijob_run.c: while it has them. */
void rw_mpijob_run(RwVisit *visit);
/* The Service, ConfigMap and Secret. Returns whether they are as they should be. */
bool rw_mpijob_keep_supports(RwVisit *visit);

/* mpijob_resize.c. Returns true while the job is between two launchers, and must be left alone. */
bool rw_mpijob_resize(RwVisit *visit);

/* mpijob_end.c */
/* Puts the job's end into its status, if that has come. */
bool rw_mpijob_judge(RwVisit *visit);
/* Deletes the pods and a launcher that was meant to run. Returns whether there was any. */
bool rw_mpijob_clear(RwVisit *visit);
bool rw_mpijob_wind_down(RwVisit *visit); /* returns whether it is yet to be deleted */

/* mpijob_array.c: an MPIJob that stands for many. */
void rw_mpijob_run_array(RwVisit *visit);
