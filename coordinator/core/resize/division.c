#include "coordinator/core/resize/division.h"

#include <math.h>

/* A new size must pay for its pause within this time, as it is unlikely to last longer. */
static const double HORIZON_SECONDS = 400;
/* A job that is nearer its end comes first, by this power of its time left. */
static const double HASTE = 0.1;

/* What a claimant's progress is worth in a second, at one size. */
typedef struct {
    uint32_t ranks;
    double worth;
} Bid;

typedef struct {
    RwClaimant *claimant;
    double value;   /* of a whole run */
    double resized; /* what is left of the worth at a new size, after the pause */
} Bidder;

/* From one size of a claimant to a larger one. */
typedef struct {
    const Bidder *bidder;
    Bid from, to;
    double gain; /* for each core */
} Step;

/* Work that is done now need not be done later, which would cost time and cores. */
static double cost_of_a_run(const RwJob *job, const RwPrice *price)
{
    double least = INFINITY, per_core = price->base / price->cores;
    for (const RwPace *rung = job->rungs; rung < job->rungs + job->n_rungs; rung++)
        least = MIN(least, rung->seconds * (1 + per_core * (double)rw_job_cores(job, rung->ranks)));
    return least;
}

static Bidder bidder_for(RwClaimant *claimant, const RwPrice *price, double now)
{
    const RwJob *job = claimant->job;
    bool runs = job->record->ranks > 0;
    double left = runs ? rw_job_seconds_left(job, now) : job->curve.seconds;
    double pause = runs ? rw_job_pause(job) : 0;
    double length = runs ? left * rw_job_seconds(job, rw_job_request(job)->preferred_ranks) /
                               rw_job_seconds(job, job->record->ranks)
                         : left;
    return (Bidder){claimant, job->owner->share * cost_of_a_run(job, price) * pow(length, -HASTE),
                    MAX(1 - pause / MIN(left, MAX(HORIZON_SECONDS, 4 * pause)), 0)};
}

static Bid bid_at(const Bidder *bidder, uint32_t ranks, double seconds)
{
    bool same = ranks == bidder->claimant->job->record->ranks;
    return (Bid){ranks, bidder->value / seconds * (same ? 1 : bidder->resized)};
}

static Bid bid_for(const Bidder *bidder, uint32_t ranks)
{
    return bid_at(bidder, ranks, rw_job_seconds(bidder->claimant->job, ranks));
}

static double slope(Bid from, Bid to)
{
    return (to.worth - from.worth) / (to.ranks - from.ranks);
}

static bool is_better(Bid from, Bid to)
{
    return to.ranks > from.ranks && to.worth * RW_WORTH_GROWING > from.worth;
}

/* Keeps the upper hull, so that each step gains less than the one before. */
static void add_bid(Bid *hull, size_t *count, Bid bid)
{
    if (!is_better(hull[*count - 1], bid))
        return;
    while (*count > 1 && slope(hull[*count - 2], hull[*count - 1]) <= slope(hull[*count - 1], bid))
        --*count;
    hull[(*count)++] = bid;
}

enum {
    MOST_STEPS = RW_RUNGS + 2
};

/* Over the job's ladder, its present size and the most that it may have. Returns how many. */
static size_t list_steps(const Bidder *bidder, Step *steps)
{
    const RwJob *job = bidder->claimant->job;
    uint32_t present = job->record->ranks, most = bidder->claimant->most;
    Bid hull[MOST_STEPS + 1] = {bid_for(bidder, bidder->claimant->ranks)};
    size_t count = 1, i = 0;
    for (; i < job->n_rungs && job->rungs[i].ranks < present; i++)
        add_bid(hull, &count, bid_at(bidder, job->rungs[i].ranks, job->rungs[i].seconds));
    if (present > 0)
        add_bid(hull, &count, bid_for(bidder, present));
    for (; i < job->n_rungs && job->rungs[i].ranks < most; i++)
        add_bid(hull, &count, bid_at(bidder, job->rungs[i].ranks, job->rungs[i].seconds));
    add_bid(hull, &count, bid_for(bidder, most));

    for (i = 1; i < count; i++)
        steps[i - 1] = (Step){bidder, hull[i - 1], hull[i],
                              slope(hull[i - 1], hull[i]) / (double)rw_job_cores(job, 1)};
    return count - 1;
}

static int by_gain(const void *a, const void *b)
{
    const Step *first = a, *second = b;
    if (first->gain != second->gain)
        return first->gain > second->gain ? -1 : 1;
    return (first->bidder > second->bidder) - (first->bidder < second->bidder);
}

/* Or as much of it as `spare` cores allow. Returns the cores taken. */
static int64_t take(const Step *step, int64_t spare)
{
    RwClaimant *claimant = step->bidder->claimant;
    const RwJob *job = claimant->job;
    if (claimant->ranks != step->from.ranks)
        return 0;
    int64_t reach = claimant->ranks + spare / rw_job_cores(job, 1);
    Bid to = reach >= step->to.ranks
                 ? step->to
                 : bid_for(step->bidder, rw_sizes_floor(&job->sizes, (uint32_t)reach));
    if (!is_better(step->from, to))
        return 0;
    claimant->ranks = to.ranks;
    return rw_job_cores(job, to.ranks - step->from.ranks);
}

void rw_divide(RwClaimant *claimants, size_t count, int64_t spare, const RwPrice *price, double now)
{
    if (count == 0 || spare <= 0)
        return;
    g_autofree Bidder *bidders = g_new(Bidder, count);
    g_autofree Step *steps = g_new(Step, count * MOST_STEPS);
    size_t n_steps = 0;
    for (size_t i = 0; i < count; i++) {
        if (claimants[i].most <= claimants[i].ranks)
            continue;
        bidders[i] = bidder_for(&claimants[i], price, now);
        n_steps += list_steps(&bidders[i], steps + n_steps);
    }
    qsort(steps, n_steps, sizeof(Step), by_gain);
    for (size_t i = 0; i < n_steps && spare > 0; i++)
        spare -= take(&steps[i], spare);
}
