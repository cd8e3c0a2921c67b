/* What the coordinator and a job's supervisor must work out alike. */
#pragma once
#include "common/base.h"

/* A job's time limit after a resize. The pause is not counted, and the time that was left changes
 * as the limit of a whole run does, `before` and `after`. 0 means no limit. */
static inline double rw_limit_after_resize(double limit, double elapsed, double pause,
                                           double before, double after)
{
    return limit > 0 ? elapsed + MAX(limit - elapsed + pause, 0) * after / before : 0;
}
