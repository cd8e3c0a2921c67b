/* One job, or one plan, in full. */
#pragma once
#include "common/message.h"

/* Through kubectl: NAMESPACE/NAME of the MPIJob or the gang. Otherwise NULL. */
char *rw_job_cluster_name(const Rw__Job *job);

void rw_describe_job(const Rw__Job *job);
void rw_describe_plan(const Rw__Plan *plan);

/* For how long it has run; before it starts, for how long it has waited. */
double rw_job_elapsed(const Rw__Job *job);
