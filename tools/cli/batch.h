/* Puts a submission of many jobs together, from this process's environment. */
#pragma once
#include "tools/cli/client.h"

Rw__SubmitBatchRequest *rw_batch_new(void);

/* Adds a copy of a parsed job, having checked its program. `array` may be NULL. */
bool rw_batch_add(Rw__SubmitBatchRequest *batch, const Rw__SubmitJobRequest *job, const char *array,
                  const char *label, GError **error);
