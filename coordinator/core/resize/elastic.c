#include "coordinator/core/resize/elastic.h"

#include <math.h>

#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/power/headroom.h"
#include "coordinator/core/resize/division.h"
#include "coordinator/core/resize/readiness.h"
#include "coordinator/core/resize/resize.h"

/* After cores were idle, but none where the job could use them. */
static const double NO_GROWTH_SECONDS = 600;

enum {
    MOST_ENTRANTS = 256,
    MOST_LOOKS = 1 << 18, /* at a node, to find them */
};

struct RwElastic {
    const RwPass *pass;
    const RwActions *actions;
    RwPrice price;
    GPtrArray *pliant;   /* of RwJob: the running ones that may be resized now */
    GPtrArray *entrants; /* of RwJob: the waiting ones that have a share */
    RwRoom *rooms;       /* by node: about what is free after every shrink, with cores no object */
    int64_t slack;
    double longest_pause;
    int64_t coming; /* the cores of shrinks that are under way */
};

static bool is_in_batch(const RwJob *job)
{
    return *rw_job_request(job)->batch != '\0';
}

static uint32_t fewest_to_keep(const RwJob *job)
{
    return MIN(MAX(job->rungs[0].ranks, rw_resize_fewest(job)), job->record->ranks);
}

static int64_t slack_of(const RwJob *job)
{
    return rw_job_cores(job, job->record->ranks - fewest_to_keep(job));
}

static RwRoom part_of(RwRoom room, double part)
{
    room.memory = llround(part * (double)room.memory);
    room.huge_pages = llround(part * (double)room.huge_pages);
    for (int i = 0; i < RW_MAX_NAMED; i++)
        room.named[i] = llround(part * (double)room.named[i]);
    return room;
}

/* In whole ranks on each node, rounded up: half a rank's room on two nodes would fit nothing. */
static void add_room_from(RwElastic *elastic, const RwJob *job, int64_t cores)
{
    int64_t held = rw_job_cores(job, rw_job_allocation(job)->ranks);
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares) {
        const RwNode *node = rw_cluster_find(elastic->pass->cluster, share->node);
        int64_t ranks = (cores * share->ranks + held - 1) / held;
        double part = (double)ranks / MAX(share->ranks, 1);
        if (node == NULL)
            continue;
        RwRoom room = rw_room_of(node, share);
        room.memory -= (int64_t)rw_job_request(job)->memory; /* it keeps that at any size */
        rw_room_add(&elastic->rooms[node->index], part_of(room, part), 1);
    }
    elastic->longest_pause = MAX(elastic->longest_pause, rw_job_pause(job));
}

static void list_rooms(RwElastic *elastic)
{
    const GPtrArray *nodes = elastic->pass->cluster->nodes;
    elastic->rooms = g_new0(RwRoom, nodes->len);
    RW_EACH (RwJob, job, elastic->pliant)
        add_room_from(elastic, job, slack_of(job));
    for (guint i = 0; elastic->coming > 0 && i < elastic->pass->resizable->len; i++) {
        const RwJob *job = elastic->pass->resizable->pdata[i];
        add_room_from(elastic, job, rw_readiness_cores_coming(job, elastic->pass->now));
    }
    RW_EACH (RwNode, node, nodes) {
        rw_room_add(&elastic->rooms[node->index], node->free, 1);
        elastic->rooms[node->index].cores = node->capacity.cores;
    }
}

static void survey(RwElastic *elastic)
{
    double now = elastic->pass->now;
    RW_EACH (RwJob, job, elastic->pass->resizable) {
        elastic->coming += rw_readiness_cores_coming(job, now);
        if (rw_readiness_may_resize(job, now)) {
            g_ptr_array_add(elastic->pliant, job);
            elastic->slack += slack_of(job);
        }
    }
    if (rw_queue_length(elastic->pass->queue) > 0)
        list_rooms(elastic);
}

/* With up to `cores` more than it has. An owner with a limit keeps that for its waiting jobs. */
static uint32_t most_with(const RwElastic *elastic, const RwJob *job, int64_t cores)
{
    const RwOwner *owner = job->owner;
    bool saves = owner->max_cores < INT64_MAX && !g_sequence_is_empty(owner->line);
    bool stays = job->record->ranks > 0 && (saves || elastic->pass->now < job->no_growth_until);
    int64_t more = stays ? 0 : MIN(cores, rw_owner_allowance(owner)) / rw_job_cores(job, 1);
    return rw_sizes_floor(&job->sizes, (uint32_t)MIN(job->record->ranks + more, job->sizes.max));
}

/* Whether more than cores would keep the job from starting, even if all shrank that may. */
static bool lacks_other_room(const RwElastic *elastic, const RwJob *job)
{
    uint32_t ranks = 0;
    RW_EACH (RwNode, node, elastic->pass->cluster->nodes) {
        if (rw_node_is_open(node))
            ranks += rw_fit_ranks(rw_job_request(job), node, elastic->rooms[node->index]);
        if (ranks >= job->rungs[0].ranks)
            return false;
    }
    return true;
}

static int64_t allowance_after_entrants(const RwElastic *elastic, const RwOwner *owner)
{
    int64_t cores = rw_owner_allowance(owner);
    for (guint i = 0; owner->max_cores < INT64_MAX && i < elastic->entrants->len; i++) {
        const RwJob *job = elastic->entrants->pdata[i];
        cores -= job->owner == owner ? rw_job_cores(job, job->share) : 0;
    }
    return cores;
}

/* The most that a newcomer bids for. One that cannot shrink later takes only what the price allows.
 */
static uint32_t wanted_size(const RwElastic *elastic, const RwJob *job, int64_t spare)
{
    int64_t cores = MIN(job->ticket.cores + spare, rw_owner_allowance(job->owner));
    if (rw_job_starts_elastic(job))
        return most_with(elastic, job, cores);
    if (job->ticket.batch != NULL)
        return job->share;
    const RwPace *best = job->rungs;
    for (const RwPace *rung = best + 1; rung < job->rungs + job->n_rungs; rung++)
        if (rw_job_cores(job, rung->ranks) <= cores &&
            rw_price_cost(&elastic->price, rw_job_cores(job, rung->ranks), 0, rung->seconds) <
                rw_price_cost(&elastic->price, rw_job_cores(job, best->ranks), 0, best->seconds))
            best = rung;
    return best->ranks;
}

/* Only a batch's last finish counts, so its plan stands: its jobs take nothing from each other. */
static int64_t spare_siblings(RwElastic *elastic, const RwJob *job)
{
    int64_t spared = 0;
    for (guint i = elastic->pliant->len; i-- > 0;)
        if (rw_jobs_share_a_batch(job, elastic->pliant->pdata[i]))
            spared += slack_of(g_ptr_array_remove_index(elastic->pliant, i));
    elastic->slack -= spared;
    return spared;
}

/* Takes the jobs' shares from `cores`. Fails at one that there is no room for. */
static bool admit_turn(RwElastic *elastic, RwTurns *turns, const RwTurn *turn, int64_t *cores)
{
    if (turn->jobs[0]->ticket.batch != NULL)
        *cores -= spare_siblings(elastic, turn->jobs[0]);
    RW_EACH_OF (RwJob, job, turn->jobs, turn->count) {
        if (rw_fit_is_stuck(job, elastic->pass->cluster) || rw_job_is_beyond_budget(job))
            continue;
        if (job->ticket.cores > allowance_after_entrants(elastic, job->owner)) {
            rw_turns_skip_owner(turns);
            return true;
        }
        if (job->ticket.cores > *cores || lacks_other_room(elastic, job))
            return false;
        job->share = job->rungs[0].ranks;
        *cores -= rw_job_cores(job, job->share);
        g_ptr_array_add(elastic->entrants, job);
        rw_turns_charge(turns, job->ticket.work);
    }
    return true;
}

/* Returns whether the whole queue got in. */
static bool admit(RwElastic *elastic, int64_t *cores)
{
    g_autoptr(RwTurns) turns = rw_turns_new_unstuck(elastic->pass->queue, elastic->pass->now);
    RwTurn turn;
    for (guint looks = 0; rw_turns_next(turns, &turn); looks += elastic->pass->cluster->nodes->len)
        if (elastic->entrants->len >= MOST_ENTRANTS || looks >= MOST_LOOKS ||
            !admit_turn(elastic, turns, &turn, cores))
            return false;
    return true;
}

static void divide(const RwElastic *elastic, GArray *claimants, int64_t spare)
{
    rw_divide((RwClaimant *)(void *)claimants->data, claimants->len, spare, &elastic->price,
              elastic->pass->now);
}

static GArray *claimants_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(RwClaimant));
}

static void add_claimant(GArray *claimants, RwJob *job, uint32_t fewest, uint32_t most)
{
    g_array_append_vals(claimants, &(RwClaimant){job, fewest, most}, 1);
}

static void offer_shrinks(RwElastic *elastic, const GArray *claimants, const char *reason)
{
    for (guint i = 0; i < claimants->len; i++) {
        const RwClaimant *claimant = &g_array_index(claimants, RwClaimant, i);
        RwJob *job = claimant->job;
        if (claimant->ranks >= job->record->ranks)
            continue;
        elastic->actions->resize(job, claimant->ranks, NULL, reason, elastic->actions->data);
        elastic->coming += rw_readiness_cores_coming(job, elastic->pass->now);
        elastic->slack -= slack_of(job);
        g_ptr_array_remove(elastic->pliant, job);
    }
}

static char *making_room_for(const RwJob *job, guint others)
{
    return others > 0
               ? g_strdup_printf("to make room for job %s and %u more", job->record->id, others)
               : g_strdup_printf("to make room for job %s", job->record->id);
}

/* While a job is left waiting, none shrinks for another to grow: it would end later than the
 * reservation counts on. */
static void share_out(RwElastic *elastic, int64_t spare, bool all_admitted)
{
    const GPtrArray *entrants = elastic->entrants;
    g_autoptr(GArray) claimants = claimants_new();
    RW_EACH (RwJob, job, entrants)
        add_claimant(claimants, job, job->share, wanted_size(elastic, job, spare));
    guint newcomers = claimants->len;
    RW_EACH (RwJob, job, elastic->pliant)
        add_claimant(claimants, job, fewest_to_keep(job),
                     all_admitted && !is_in_batch(job) ? most_with(elastic, job, spare)
                                                       : job->record->ranks);
    divide(elastic, claimants, spare);

    for (guint i = 0; i < newcomers; i++)
        g_array_index(claimants, RwClaimant, i).job->share =
            g_array_index(claimants, RwClaimant, i).ranks;
    if (elastic->actions == NULL)
        return;
    g_autofree char *reason = entrants->len > 0
                                  ? making_room_for(entrants->pdata[0], entrants->len - 1)
                                  : g_strdup("it gains too little from its last cores");
    offer_shrinks(elastic, claimants, reason);
}

RwElastic *rw_elastic_begin(const RwPass *pass, const RwActions *actions)
{
    RwElastic *elastic = g_new(RwElastic, 1);
    *elastic = (RwElastic){pass, actions,
                           rw_demand_general_price(pass->demand, rw_queue_length(pass->queue),
                                                   rw_cluster_cores(pass->cluster)),
                           g_ptr_array_new(), g_ptr_array_new()};
    if (pass->demand->resizable_jobs == 0)
        return elastic;
    survey(elastic);
    int64_t cores = rw_cluster_free_cores(pass->cluster) + elastic->coming + elastic->slack;
    bool all_admitted = admit(elastic, &cores);
    if (all_admitted || elastic->entrants->len > 0)
        share_out(elastic, cores, all_admitted);
    return elastic;
}

void rw_elastic_free(RwElastic *elastic)
{
    RW_EACH (RwJob, job, elastic->entrants)
        job->share = 0;
    g_ptr_array_unref(elastic->entrants);
    g_ptr_array_unref(elastic->pliant);
    g_free(elastic->rooms);
    g_free(elastic);
}

bool rw_elastic_is_shrinking(const RwElastic *elastic)
{
    return elastic->coming > 0;
}

int64_t rw_elastic_slack(const RwElastic *elastic)
{
    return elastic->slack;
}

double rw_elastic_longest_pause(const RwElastic *elastic)
{
    return elastic->longest_pause;
}

bool rw_elastic_make_way(RwElastic *elastic, const RwJob *job, const RwOutlook *outlook)
{
    const RwCluster *cluster = elastic->pass->cluster;
    if (elastic->slack == 0 || elastic->coming > 0 ||
        job->ticket.cores > elastic->slack + rw_cluster_free_cores(cluster))
        return false;
    uint32_t ranks = job->rungs[0].ranks;
    uint32_t room =
        rw_outlook_room(outlook, rw_job_request(job), rw_job_seconds_at_most(job, ranks), NULL);
    if (room >= ranks || lacks_other_room(elastic, job))
        return false;

    g_autoptr(GArray) claimants = claimants_new();
    int64_t spare = -rw_job_cores(job, ranks - room);
    RW_EACH (RwJob, other, elastic->pliant) {
        if (rw_outlook_outlasts(outlook, other) && !rw_jobs_share_a_batch(job, other)) {
            add_claimant(claimants, other, fewest_to_keep(other), other->record->ranks);
            spare += slack_of(other);
        }
    }
    if (spare < 0)
        return false;
    divide(elastic, claimants, spare);
    g_autofree char *reason = making_room_for(job, 0);
    offer_shrinks(elastic, claimants, reason);
    return elastic->coming > 0;
}

/* Free, left alone by other programs, and not cleared for a job that has yet to start. */
static int64_t idle_cores(const RwElastic *elastic)
{
    const RwCluster *cluster = elastic->pass->cluster;
    int64_t cores = rw_cluster_free_cores(cluster) - rw_cluster_crowded_cores(cluster);
    RW_EACH (RwJob, job, elastic->entrants)
        cores -= rw_job_is_in_line(job) ? rw_job_cores(job, job->share) : 0;
    return cores;
}

/* How many more ranks it may have without delaying the reservation, if it grows to `ranks`. */
static uint32_t room_to_grow(const RwJob *job, uint32_t ranks, const RwOutlook *outlook, double now,
                             uint32_t *rooms)
{
    double part_left = (job->expected_end - now) / rw_job_seconds(job, job->record->ranks);
    double seconds = rw_job_pause(job) + part_left * rw_job_seconds_at_most(job, ranks);
    const Rw__Request *request = rw_job_request(job);
    /* More ranks need no more of the memory that it has whatever its size. */
    Rw__Request ranks_only = *request;
    ranks_only.memory = 0;
    return rw_outlook_room(outlook, request->memory > 0 ? &ranks_only : request, seconds, rooms);
}

static uint32_t most_beside_reservation(const RwJob *job, uint32_t wanted, const RwOutlook *outlook,
                                        double now)
{
    uint32_t most = job->record->ranks + room_to_grow(job, wanted, outlook, now, NULL);
    return rw_sizes_floor(&job->sizes, MIN(wanted, most));
}

static void offer_growth(const RwElastic *elastic, RwJob *job, uint32_t ranks, RwOutlook *outlook)
{
    g_autofree uint32_t *rooms = g_new(uint32_t, elastic->pass->cluster->nodes->len);
    if (job->record->ranks + room_to_grow(job, ranks, outlook, elastic->pass->now, rooms) < ranks)
        return;
    rw_outlook_remove(outlook, job);
    elastic->actions->resize(job, ranks, rooms, "cores were idle", elastic->actions->data);
    rw_outlook_add(outlook, job);
    if (job->record->offer == NULL)
        job->no_growth_until = elastic->pass->now + NO_GROWTH_SECONDS;
}

static bool ends_before_its_batch(const RwElastic *elastic, const RwJob *job)
{
    const GPtrArray *holders = elastic->pass->cluster->holders;
    for (guint i = holders->len - 1; is_in_batch(job) && holders->pdata[i] != job; i--)
        if (rw_jobs_share_a_batch(job, holders->pdata[i]))
            return true;
    return false;
}

void rw_elastic_grow(RwElastic *elastic, RwOutlook *outlook)
{
    int64_t idle = elastic->pliant->len > 0 && elastic->coming == 0 ? idle_cores(elastic) : 0;
    if (idle <= 0)
        return;
    g_autoptr(GArray) claimants = claimants_new();
    RW_EACH (RwJob, job, elastic->pliant) {
        uint32_t most =
            MIN(most_with(elastic, job, idle), rw_resize_most(job, elastic->pass->cluster));
        if (!ends_before_its_batch(elastic, job))
            add_claimant(claimants, job, job->record->ranks,
                         most_beside_reservation(job, most, outlook, elastic->pass->now));
    }
    divide(elastic, claimants, idle);
    for (guint i = 0; i < claimants->len; i++) {
        const RwClaimant *claimant = &g_array_index(claimants, RwClaimant, i);
        if (claimant->ranks > claimant->job->record->ranks)
            offer_growth(elastic, claimant->job, claimant->ranks, outlook);
    }
}
