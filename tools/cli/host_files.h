/* A plan as files for Open MPI's mpirun, for clusters that are reached by ssh. */
#pragma once
#include "common/message.h"

char *rw_plan_to_host_file(const Rw__Plan *plan);
char *rw_plan_to_rank_file(const Rw__Plan *plan);
