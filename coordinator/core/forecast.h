/* When each waiting job is likely to start, if no others come. It plays the whole queue through on
 * a count of cores, so it is made only when somebody asks. */
#pragma once
#include "coordinator/core/pass.h"

/* Sets `waiting` in every job of the queue, and returns when the last will start. */
double rw_forecast_all(const RwPass *pass);
/* The same for one job alone. */
void rw_forecast_one(const RwPass *pass, RwJob *job);
