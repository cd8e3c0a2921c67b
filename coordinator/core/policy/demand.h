/* The price of cores: how many jobs a core-second holds up, in effect. That is those that wait now,
 * and those that are likely to come while it is spent. */
#pragma once
#include "coordinator/core/job/job.h"

/* Of the jobs that run or could start. Zero it to begin. */
typedef struct {
    uint32_t jobs, queued_jobs, resizable_jobs;
    double breadth;     /* the sum of the square roots of their preferred cores */
    double usual_jobs;  /* averaged over a day or two */
    double usual_queue; /* over a week or two */
    double averaged_until;
} RwDemand;

/* `sign` is 1 for a job that comes, and -1 for one that goes. */
void rw_demand_count(RwDemand *demand, const RwJob *job, int sign, double now);
/* For a job that is new, once it is counted. */
void rw_demand_note_submission(const RwJob *job);

/* The other jobs, at this moment. */
typedef struct {
    uint32_t queued;
    int64_t cores; /* that they hold, or need at least */
    bool reserved; /* whether one has the reservation */
} RwRivals;

typedef struct {
    double base, wait_weight;
    double cores; /* of the cluster */
    RwRivals rivals;
    double lasting; /* what `base` rises to over a long run */
} RwPrice;

/* For no job in particular, on a cluster that is full. */
RwPrice rw_demand_general_price(const RwDemand *demand, uint32_t queued, int64_t cores);
/* For one of the counted jobs. */
RwPrice rw_demand_price(const RwDemand *demand, const RwJob *job, RwRivals rivals, int64_t cores,
                        double now);

/* What an option adds to the turnaround of all jobs together, in seconds. */
double rw_price_cost(const RwPrice *price, int64_t cores, double wait, double seconds);
