/* Matches a program with the mpirun of its own MPI. Under any other, it would run as N copies of
 * rank 0 and report success. */
#pragma once
#include "common/message.h"

/* Settles `launcher` and `mpirun` in a checked command: the mpirun on the job's PATH if that suits
 * the program, else one that does. Runs the dynamic loader and `mpirun --version`. Takes out of
 * the environment what marks its submitter as a rank of another job. */
bool rw_launcher_choose(Rw__Command *command, GError **error);
