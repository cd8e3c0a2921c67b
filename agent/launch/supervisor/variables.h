/* A task's environment: its submitter's, with what rankwise and the MPI libraries need. */
#pragma once
#include "common/message.h"

/* The command must have its launcher settled. */
GStrv rw_variables_of_task(const Rw__Task *task);
/* Only those that change with the task's size. */
GStrv rw_variables_of_size(const Rw__Task *task);
