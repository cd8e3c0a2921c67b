#include "coordinator/core/demand.h"

#include <math.h>

/* The weights were fitted on some stretches of three logs and confirmed on others, as
 * docs/decisions.md describes. The result is flat around them. */
static const double PER_QUEUED_JOB = 0.85;
static const double PER_USUAL_JOB = 0.3;
static const double FOR_A_BUSY_CLUSTER = 5.6;
static const double PER_OWNERS_JOB = 0.35;
static const double PER_OWNERS_USUAL_JOB = 0.3;
static const double FOR_BREADTH = 0.2;
/* The last free cores are dearer than the first by e to this power. */
static const double SCARCITY = 1.25;
/* A job that waits may be passed by later ones, so a wait is worse than it looks. */
static const double WAIT_WEIGHT = 1.3;

static const double AVERAGING_SECONDS = 24 * 3600;
static const double AVERAGING_SUBMISSIONS = 30;

void rw_demand_count(RwDemand *demand, const RwJob *job, int sign, double now)
{
    if (demand->averaged_until > 0 && now > demand->averaged_until) {
        double weight = -expm1((demand->averaged_until - now) / AVERAGING_SECONDS);
        demand->usual_jobs += weight * (demand->jobs - demand->usual_jobs);
    }
    demand->averaged_until = MAX(demand->averaged_until, now);
    demand->jobs += sign;
    demand->breadth += sign * sqrt((double)rw_job_cores(job, rw_job_request(job)->preferred_ranks));
    job->owner->jobs += sign;
}

void rw_demand_note_submission(const RwJob *job)
{
    RwOwner *owner = job->owner;
    owner->usual_jobs += (owner->jobs - owner->usual_jobs) / AVERAGING_SUBMISSIONS;
}

RwPrice rw_demand_price(const RwDemand *demand, const RwJob *job, uint32_t queued, int64_t wanted,
                        int64_t cores)
{
    RwPrice price = {0, (double)MAX(cores, 1), (double)wanted, queued};
    /* Nobody is held up by a job that has the cluster to itself. */
    if (demand->jobs <= 1 && demand->usual_jobs < 0.5)
        return price;
    double usual = demand->usual_jobs;
    price.base =
        PER_QUEUED_JOB * queued + PER_USUAL_JOB * usual + FOR_A_BUSY_CLUSTER * usual / (usual + 1);
    /* Jobs come in bursts, and some owners' more than others'. */
    price.base += PER_OWNERS_JOB * job->owner->jobs + PER_OWNERS_USUAL_JOB * job->owner->usual_jobs;
    /* At a price, each job wants cores in proportion to the root of its preferred size. This is the
     * price at which they would together want the whole cluster. */
    price.base += FOR_BREADTH * demand->breadth * demand->breadth / price.cores;
    return price;
}

double rw_price_cost(const RwPrice *price, int64_t cores, double wait, double seconds)
{
    double share = (double)cores / price->cores;
    double used = wait > 0 ? 1 : MIN(price->wanted / price->cores + share / 2, 1);
    double scarcity = exp(SCARCITY * (used * used - 0.5));
    return WAIT_WEIGHT * wait + seconds * (1 + price->base * scarcity * share);
}
