#include "coordinator/core/policy/demand.h"

#include <math.h>

/* The weights were fitted on some stretches of three logs and confirmed on others, as
 * docs/decisions.md describes. The result is flat around them. */
static const double PER_QUEUED_JOB = 1.1;
static const double PER_USUAL_JOB = 0.2;
static const double FOR_A_BUSY_CLUSTER = 5.6;
static const double PER_OWNERS_JOB = 0.45;
static const double FOR_BREADTH = 0.18;
/* A run that is much longer than this outlasts a lull, and meets the usual queue. */
static const double PRESENT_SECONDS = 15000;
static const double PER_USUALLY_QUEUED_JOB = 5;
static const double FOR_A_LONG_RUN = 12;
/* The last free cores are dearer than the first by e to this power. */
static const double SCARCITY = 1.1;
/* Cores that are left beside a reservation are all that later jobs can have. */
static const double BESIDE_A_RESERVATION = 1.3;
/* Short time limits overstate run times the most, so a wait weighs more against them. The weight is
 * 1 at this limit, and follows a power of it. */
static const double NEUTRAL_LIMIT_SECONDS = 9000, LIMIT_POWER = -0.2;
static const double SHORTEST_LIMIT_SECONDS = 300;
/* More waiting weighs twice as much for a job that has waited this long. */
static const double IMPATIENCE_SECONDS = 40000;

/* Where more jobs than this are usual, even one that is alone must expect company. */
static const double QUIET_JOBS = 2;
static const double AVERAGING_SECONDS = 36 * 3600, QUEUE_AVERAGING_SECONDS = 10 * 86400;
static const double AVERAGING_SUBMISSIONS = 30;

static void approach(double *average, double value, double periods)
{
    *average -= expm1(-periods) * (value - *average);
}

void rw_demand_count(RwDemand *demand, const RwJob *job, int sign, double now)
{
    if (demand->averaged_until > 0 && now > demand->averaged_until) {
        double seconds = now - demand->averaged_until;
        approach(&demand->usual_jobs, demand->jobs, seconds / AVERAGING_SECONDS);
        approach(&demand->usual_queue, demand->queued_jobs, seconds / QUEUE_AVERAGING_SECONDS);
    }
    demand->averaged_until = MAX(demand->averaged_until, now);
    demand->jobs += sign;
    demand->queued_jobs += job->record->state == RW__JOB__STATE__QUEUED ? sign : 0;
    demand->resizable_jobs += rw_job_is_resizable(job) ? sign : 0;
    demand->breadth += sign * sqrt((double)rw_job_cores(job, rw_job_request(job)->preferred_ranks));
    job->owner->jobs += sign;
}

void rw_demand_note_submission(const RwJob *job)
{
    RwOwner *owner = job->owner;
    owner->usual_jobs += (owner->jobs - owner->usual_jobs) / AVERAGING_SUBMISSIONS;
}

static double wait_weight(const RwJob *job, double now)
{
    const RwCurve *curve = &job->curve;
    double waited = (now - job->waiting_since) / IMPATIENCE_SECONDS, weight = 1 + waited * waited;
    if (curve->basis != RW_BASIS_TIME_LIMIT)
        return weight;
    return weight *
           pow(MAX(curve->seconds, SHORTEST_LIMIT_SECONDS) / NEUTRAL_LIMIT_SECONDS, LIMIT_POWER);
}

RwPrice rw_demand_general_price(const RwDemand *demand, uint32_t queued, int64_t cores)
{
    RwPrice price = {0, 1, (double)MAX(cores, 1), {queued, cores}};
    if (demand->jobs <= 1 && demand->usual_jobs < QUIET_JOBS)
        return price;
    double usual = demand->usual_jobs;
    price.base =
        PER_QUEUED_JOB * queued + PER_USUAL_JOB * usual + FOR_A_BUSY_CLUSTER * usual / (usual + 1);
    price.lasting =
        PER_USUALLY_QUEUED_JOB * demand->usual_queue + FOR_A_LONG_RUN * usual / (usual + 1);
    /* At a price, each job wants cores in proportion to the root of its preferred size. This is the
     * price at which they would together want the whole cluster. */
    price.base += FOR_BREADTH * demand->breadth * demand->breadth / price.cores;
    return price;
}

RwPrice rw_demand_price(const RwDemand *demand, const RwJob *job, RwRivals rivals, int64_t cores,
                        double now)
{
    RwPrice price = rw_demand_general_price(demand, rivals.queued, cores);
    price.wait_weight = wait_weight(job, now);
    price.rivals = rivals;
    /* Those that run already cannot be held up, so the last in line is as good as alone. */
    if (rivals.queued == 0 && demand->usual_jobs < QUIET_JOBS)
        price.base = price.lasting = 0;
    /* Jobs come in bursts, and some owners' more than others'. */
    if (price.base > 0)
        price.base += PER_OWNERS_JOB * (job->owner->jobs + job->owner->usual_jobs);
    return price;
}

double rw_price_cost(const RwPrice *price, int64_t cores, double wait, double seconds)
{
    double share = (double)cores / price->cores;
    double used = wait > 0 ? 1 : MIN((double)price->rivals.cores / price->cores + share / 2, 1);
    double scarcity = exp(SCARCITY * (used * used - 0.5));
    if (wait == 0 && price->rivals.reserved)
        scarcity *= BESIDE_A_RESERVATION;
    double later = seconds / (seconds + PRESENT_SECONDS);
    double base = price->base + later * MAX(price->lasting - price->base, 0);
    return price->wait_weight * wait + seconds * (1 + base * scarcity * share);
}
