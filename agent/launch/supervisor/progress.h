/* Passes on what a program says of its own progress: a fraction, in a file. */
#pragma once
#include "common/message.h"

#define RW_PROGRESS_VARIABLE "RANKWISE_PROGRESS" /* names the file */

char *rw_progress_file(const Rw__Task *task);
/* Returns whether the status has news. */
bool rw_progress_relay(const Rw__Task *task, Rw__TaskStatus *status);
