/* Submissions, checked against the finished jobs that only the store remembers. */
#pragma once
#include "coordinator/engine/engine.h"

/* Makes all of the jobs or none, and returns them, borrowed. A job in `after` that has been run
 * again is replaced by its rerun. If what a job waits for has already failed, it is made and ends
 * at once, as it would have a moment earlier. On error *refused is the submission at fault. */
GPtrArray *rw_engine_submit_all(RwEngine *engine, Rw__JobEvent__Submitted **submissions,
                                size_t count, size_t *refused, GError **error);
RwJob *rw_engine_submit(RwEngine *engine, Rw__JobEvent__Submitted *submission, GError **error);

/* The ID of the job with this submitter's key, finished or not; or NULL. */
char *rw_engine_find_key(RwEngine *engine, const char *key);
