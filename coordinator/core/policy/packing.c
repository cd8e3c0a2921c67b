#include "coordinator/core/policy/packing.h"

#include <math.h>

#include "coordinator/core/cluster/fit.h"

/* Packing is lumpy, so a deadline may hold although a later one does not. After bisecting to this
 * ratio, we step further down by it until several in a row have failed. */
static const double DEADLINE_STEP = 1.01;

/* Jobs are offered cores in order of their length times a power of their width. No one power suits
 * every batch. */
static const double WIDTH_POWERS[] = {0.5, 0, 1};

enum {
    MOST_SIZES = 32,
    FAILURES_TO_STOP = 8,
};

typedef struct {
    uint32_t ranks;
    int64_t cores;
    double seconds;
} Size;

typedef struct {
    RwJob *job;
    Size sizes[MOST_SIZES]; /* each larger and faster than the one before */
    size_t n_sizes;
    double urgency;
} Member;

typedef struct {
    const Member *member;
    const Size *size;
} Start;

typedef struct {
    const RwSupply *supply;
    Member *members[RW_MAX_TURN]; /* those that have a size */
    size_t count;
    Start starts[RW_MAX_TURN]; /* in order, for the last deadline that held */
} Packing;

static void list_sizes(Member *member, RwJob *job, uint32_t most)
{
    uint32_t ladder[MOST_SIZES];
    size_t steps = rw_job_ladder(job, most, ladder, MOST_SIZES);
    member->job = job;
    member->n_sizes = 0;
    for (size_t i = 0; i < steps; i++) {
        Size size = {ladder[i], rw_job_cores(job, ladder[i]), rw_job_seconds(job, ladder[i])};
        if (i == 0 || size.seconds < member->sizes[member->n_sizes - 1].seconds * RW_WORTH_GROWING)
            member->sizes[member->n_sizes++] = size;
    }
}

static const Size *smallest_within(const Member *member, double seconds)
{
    for (size_t i = 0; i < member->n_sizes; i++)
        if (member->sizes[i].seconds <= seconds)
            return &member->sizes[i];
    return NULL;
}

static bool meets(Packing *packing, double deadline)
{
    g_auto(RwSupply) supply = rw_supply_copy(packing->supply);
    Start starts[RW_MAX_TURN];
    bool started[RW_MAX_TURN] = {0};
    for (size_t count = 0; count < packing->count; rw_supply_advance(&supply)) {
        for (size_t i = 0; i < packing->count && supply.free > 0; i++) {
            if (started[i])
                continue;
            const Size *size = smallest_within(packing->members[i], deadline - supply.time);
            if (size == NULL)
                return false;
            if (size->cores > supply.free)
                continue;
            rw_supply_take(&supply, size->cores, size->seconds);
            starts[count++] = (Start){packing->members[i], size};
            started[i] = true;
        }
    }
    memcpy(packing->starts, starts, packing->count * sizeof *starts);
    return true;
}

/* No plan can beat the slowest job, nor the time that all the work would fill the cores for. */
static double lower_bound(const Packing *packing, double other_work, int64_t cores)
{
    double work = other_work, slowest = 0;
    RW_EACH_OF (const Member, member, packing->members, packing->count) {
        work += member->sizes[0].seconds * (double)member->sizes[0].cores;
        slowest = MAX(slowest, member->sizes[member->n_sizes - 1].seconds);
    }
    return packing->supply->time + MAX(slowest, work / (double)cores);
}

static double bisect(Packing *packing, double bound)
{
    double low = bound, high = bound;
    while (!meets(packing, high)) {
        low = high;
        high *= 1.5;
    }
    while (high > low * DEADLINE_STEP) {
        double middle = sqrt(low * high);
        *(meets(packing, middle) ? &high : &low) = middle;
    }
    return high;
}

static double step_down(Packing *packing, double best, double bound)
{
    double deadline = best;
    for (int failures = 0; failures < FAILURES_TO_STOP && (deadline /= DEADLINE_STEP) > bound;) {
        failures++;
        if (meets(packing, deadline)) {
            best = deadline;
            failures = 0;
        }
    }
    return best;
}

static int most_urgent_first(const void *a, const void *b)
{
    const Member *first = *(Member *const *)a, *second = *(Member *const *)b;
    if (first->urgency != second->urgency)
        return first->urgency > second->urgency ? -1 : 1;
    return first < second ? -1 : 1;
}

static void search(Packing *packing, double bound)
{
    double best = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(WIDTH_POWERS); i++) {
        RW_EACH_OF (Member, member, packing->members, packing->count)
            member->urgency =
                member->sizes[0].seconds * pow((double)member->sizes[0].cores, WIDTH_POWERS[i]);
        qsort(packing->members, packing->count, sizeof(Member *), most_urgent_first);
        best = step_down(packing, i == 0 ? bisect(packing, bound) : best, bound);
    }
}

void rw_pack(RwTurn *turn, const RwSupply *supply, const RwCluster *cluster, uint32_t *ranks)
{
    g_autofree Member *members = g_new(Member, turn->count);
    Packing packing = {supply};
    int64_t cores = rw_supply_cores(supply);
    for (size_t i = 0; i < turn->count; i++) {
        const Rw__Request *request = rw_job_request(turn->jobs[i]);
        int64_t most = MIN(rw_fit_up_to(request, cluster, turn->jobs[i]->sizes.max),
                           cores / request->cores_per_rank);
        list_sizes(&members[i], turn->jobs[i], (uint32_t)MAX(most, 0));
        if (members[i].n_sizes > 0)
            packing.members[packing.count++] = &members[i];
    }
    if (packing.count > 0)
        search(&packing, lower_bound(&packing, MAX(turn->other_work, 0), cores));

    size_t at = 0;
    for (; at < packing.count; at++) {
        turn->jobs[at] = packing.starts[at].member->job;
        ranks[at] = packing.starts[at].size->ranks;
    }
    for (size_t i = 0; i < turn->count; i++) {
        if (members[i].n_sizes == 0) {
            turn->jobs[at] = members[i].job;
            ranks[at++] = 0;
        }
    }
}
