/* The price of cores: how many jobs a core-second holds up, in effect. That is those that wait now,
 * and those that are likely to come while it is spent. */
#pragma once
#include "coordinator/core/job.h"

/* Of the jobs that run or could start. Zero it to begin. */
typedef struct {
    uint32_t jobs;
    double breadth;    /* the sum of the square roots of their preferred cores */
    double usual_jobs; /* averaged over a day */
    double averaged_until;
} RwDemand;

/* `sign` is 1 for a job that comes, and -1 for one that goes. */
void rw_demand_count(RwDemand *demand, const RwJob *job, int sign, double now);
/* For a job that is new, once it is counted. */
void rw_demand_note_submission(const RwJob *job);

typedef struct {
    double base;
    double cores;  /* of the cluster */
    double wanted; /* held by other jobs, or needed by those that wait */
    uint32_t queued;
} RwPrice;

/* For one of the counted jobs. `queued` and `wanted` are of the others. */
RwPrice rw_demand_price(const RwDemand *demand, const RwJob *job, uint32_t queued, int64_t wanted,
                        int64_t cores);

/* What an option adds to the turnaround of all jobs together, in seconds. */
double rw_price_cost(const RwPrice *price, int64_t cores, double wait, double seconds);
