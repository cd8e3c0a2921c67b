/* When each waiting job is likely to start, if no others come. It plays the queue through on a
 * count of cores, so it is made only when somebody asks, and only for the head of a long queue. */
#pragma once
#include "coordinator/core/policy/pass.h"

enum {
    RW_FORECAST_JOBS = 10000
};

/* Sets `waiting` in the first so many jobs of the queue, puts them in `order`, and returns when the
 * last will start. */
double rw_forecast_head(const RwPass *pass, GPtrArray *order);
/* The same for one job alone, wherever it stands. */
void rw_forecast_one(const RwPass *pass, RwJob *job);
/* A rough and quick `waiting`, from the work that is ahead of the job. */
void rw_forecast_roughly(const RwQueue *queue, RwJob *job, int64_t cores, double now);
