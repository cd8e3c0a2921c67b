/* Makes up MPIJobs, as the controller would hand them to the core. */
#pragma once
#include "coordinator/kube/stock.h"

typedef struct LoadJobs LoadJobs;

/* Has the stock follow every kind of pod that its jobs have. */
LoadJobs *load_jobs_new(RwStock *stock, uint32_t seed);
void load_jobs_free(LoadJobs *jobs);

Rw__JobEvent__Submitted *load_jobs_next(LoadJobs *jobs);
