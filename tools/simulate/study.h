/* A study: one more user's campaign, rigid in one run and resizable in the next. */
#pragma once
#include "tools/simulate/score.h"

/* Copies the campaign's jobs into the workload, as resizable jobs of a user of their own, the first
 * of them `after` seconds into it. Both must have been prepared. */
void rw_study_add(RwWorkload *workload, const RwWorkload *campaign, double after);

/* A copy in which the campaign's jobs keep the size that they ask for. */
RwWorkload *rw_study_make_rigid(const RwWorkload *workload);

bool rw_study_has(const RwWork *work);

typedef struct {
    double campaign;     /* from its first submission to its last end */
    double core_seconds; /* that it held */
    double others;       /* their mean turnaround */
    double meanwhile;    /* likewise, of the jobs counted below; NAN without any */
} RwStudyRun;

typedef struct {
    RwStudyRun rigid, resizable;
    guint campaign_jobs;
    guint jobs_meanwhile; /* other users' that the rigid run saw submitted during the campaign */
} RwStudy;

RwStudy rw_study_compare(const RwWorkload *workload, const RwScore *rigid,
                         const RwScore *resizable);
