/* When each job ran, and at what size. A simulation, a replay or a log makes one. */
#pragma once
#include <stdio.h>

#include "tools/simulate/workload.h"

typedef struct {
    guint job; /* its index in the workload */
    uint32_t ranks;
    double start, end;
    double submit; /* of the job */
} RwStretch;

/* A schedule is a GArray of RwStretch, in which each job's stretches come in order of time. */
GArray *rw_schedule_new(void);

/* What really happened, or NULL if the file does not give every job's wait. */
GArray *rw_schedule_as_logged(const RwWorkload *workload);

/* With the header job,start,end,ranks, and with feedback also submit. */
void rw_schedule_write(const GArray *schedule, const RwWorkload *workload, FILE *csv);
