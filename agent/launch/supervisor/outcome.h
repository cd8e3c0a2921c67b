/* Fills in how a task has ended. */
#pragma once
#include "common/message.h"

/* What the children that this process has reaped have used. */
void rw_outcome_note_usage(Rw__Outcome *outcome);
/* As a shell gives it. Also sets the reason of a failure, unless there is one. */
void rw_outcome_note_status(Rw__Outcome *outcome, int status);
void rw_outcome_add_reason(Rw__Outcome *outcome, const char *reason);
