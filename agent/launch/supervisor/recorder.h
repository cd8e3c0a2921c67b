/* Records what a task's ranks send each other, with Open MPI's monitoring. */
#pragma once
#include "common/message.h"

/* Adds to the environment of an Open MPI task what makes it record, where that can be done. */
void rw_recorder_prepare(const Rw__Task *task, GStrv *environment);
/* NULL unless the task was recorded, and every rank reached MPI_Finalize. */
Rw__RecordedTraffic *rw_recorder_collect(const Rw__Task *task, double seconds);
