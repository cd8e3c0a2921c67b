/* How the launchers that a job script starts learn of the job's cores. For the shim too. */
#pragma once

/* The path of the job's map, which has a slot for each of its ranks. */
#define RW_MAP_VARIABLE "RANKWISE_MAP"
/* The path of the shim, under the name by which it binds a rank of a script's launcher. */
#define RW_BINDER_VARIABLE "RANKWISE_BINDER"
#define RW_BINDER_NAME "bind-rank"
/* Set by srun: the slots that its step holds, as in "0 1 3". */
#define RW_SLOTS_VARIABLE "RANKWISE_SLOTS"

/* The OMP_NUM_THREADS that rankwise chose, where the user chose none. */
#define RW_THREADS_VARIABLE "RANKWISE_DEFAULT_THREADS"

/* Makes a program of MPICH's fail under Open MPI's launcher, quoting the value, rather than run
 * alone as rank 0. */
#define RW_MPICH_GUARD_VARIABLE "PMI_PORT"
