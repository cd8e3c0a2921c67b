/* What a script that was written for Slurm finds around it. No I/O. */
#pragma once
#include "common/message.h"

/* Changes the job's environment, and returns it. Leaves out the variables by which an MPI would
 * take the machine for a Slurm cluster: SLURM_JOBID and SLURM_NODELIST. */
GStrv rw_slurm_set_variables(GStrv environment, const Rw__Task *task);
bool rw_slurm_sets(const char *variable);

/* Expands a pattern such as "%x-%j.out", from an environment that has those variables. */
char *rw_slurm_file_name(const char *pattern, GStrv environment);
