/* What all who take part in a resize must work out alike. */
#pragma once
#include "common/message.h"

/* Why a job kept its size. */
#define RW_NO_ANSWER "it did not answer within %s"
#define RW_DISAGREED "its old and new ranks disagreed on what there was to move"
#define RW_ENDED_FIRST "the job ended first"

static inline double rw_resize_deadline(const Rw__Request *request)
{
    return request->resize_deadline ?: 60;
}

/* A job's time limit after a resize. The pause is not counted, and the time that was left changes
 * as the limit of a whole run does, `before` and `after`. 0 means no limit. */
static inline double rw_limit_after_resize(double limit, double elapsed, double pause,
                                           double before, double after)
{
    return limit > 0 ? elapsed + MAX(limit - elapsed + pause, 0) * after / before : 0;
}
