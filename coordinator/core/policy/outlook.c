#include "coordinator/core/policy/outlook.h"

#include <math.h>

#include "coordinator/core/cluster/fit.h"

typedef struct {
    const RwNode *node;
    int64_t cores;
} Vacancy;

/* The nodes that had cores to give when the list was made. They may have lost some since. */
typedef struct {
    Vacancy *at;
    guint count;
} Vacancies;

struct RwOutlook {
    const RwCluster *cluster;
    double now;
    Vacancies free;

    const RwJob *reserved_for;
    double reserved_from; /* in seconds from now */
    RwRoom *spare;        /* by node: what the reservation leaves over */
    Vacancies left_over;  /* of that */
};

/* Without `rooms`, of what is free now. */
static void list_vacancies(Vacancies *list, const RwCluster *cluster, const RwRoom *rooms)
{
    *list = (Vacancies){g_renew(Vacancy, list->at, cluster->nodes->len)};
    RW_EACH (RwNode, node, cluster->nodes) {
        const RwRoom *room = rooms != NULL ? &rooms[node->index] : &node->free;
        int64_t cores = rw_node_is_open(node) ? rw_pods_cores_in(node, room) : 0;
        if (cores > 0)
            list->at[list->count++] = (Vacancy){node, cores};
    }
}

/* The nodes on which a job may find room. Only workers that share cores need a look at all. */
typedef struct {
    const GPtrArray *nodes;
    const Vacancy *vacancies; /* NULL for all nodes */
    guint next, count;
    uint32_t unit;
} Search;

static Search search(const RwOutlook *outlook, const Vacancies *list, const Rw__Request *request)
{
    const GPtrArray *nodes = outlook->cluster->nodes;
    uint32_t unit = rw_fit_unit(request);
    if (request->pods != NULL && unit == 0)
        return (Search){nodes, .count = nodes->len};
    return (Search){nodes, list->at, 0, list->count, unit};
}

static inline const RwNode *search_next(Search *search)
{
    if (search->vacancies == NULL)
        return search->next < search->count ? search->nodes->pdata[search->next++] : NULL;
    while (search->next < search->count) {
        const Vacancy *vacancy = &search->vacancies[search->next++];
        if (search->unit <= vacancy->cores)
            return vacancy->node;
    }
    return NULL;
}

RwOutlook *rw_outlook_new(const RwCluster *cluster, double now)
{
    RwOutlook *outlook = g_new(RwOutlook, 1);
    *outlook = (RwOutlook){cluster, now};
    list_vacancies(&outlook->free, cluster, NULL);
    return outlook;
}

void rw_outlook_free(RwOutlook *outlook)
{
    g_free(outlook->free.at);
    g_free(outlook->left_over.at);
    g_free(outlook->spare);
    g_free(outlook);
}

static double wait_for(const RwOutlook *outlook, const RwJob *holder)
{
    return MAX(holder->expected_end - outlook->now, RW_MOMENT);
}

/* Adds a holder's shares to `rooms`, or with a `sign` of -1 takes them away. Returns how many more
 * ranks of `request`, which may be NULL, fit there than before. */
static int64_t add_shares(const RwOutlook *outlook, const RwJob *holder, RwRoom *rooms, int sign,
                          const Rw__Request *request)
{
    const Rw__Allocation *allocation = rw_job_allocation(holder);
    int64_t gain = 0;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        const RwNode *node = rw_cluster_find(outlook->cluster, share->node);
        if (node == NULL || !rw_node_is_open(node))
            continue;
        RwRoom *room = &rooms[node->index];
        gain -= request != NULL ? rw_fit_ranks(request, node, *room) : 0;
        rw_room_add(room, rw_room_of(node, share), sign);
        gain += request != NULL ? rw_fit_ranks(request, node, *room) : 0;
    }
    return gain;
}

bool rw_outlook_outlasts(const RwOutlook *outlook, const RwJob *holder)
{
    return outlook->spare != NULL && wait_for(outlook, holder) > outlook->reserved_from;
}

void rw_outlook_add(RwOutlook *outlook, const RwJob *job)
{
    if (rw_outlook_outlasts(outlook, job))
        add_shares(outlook, job, outlook->spare, -1, NULL);
}

void rw_outlook_remove(RwOutlook *outlook, const RwJob *job)
{
    if (!rw_outlook_outlasts(outlook, job))
        return;
    add_shares(outlook, job, outlook->spare, 1, NULL);
    list_vacancies(&outlook->left_over, outlook->cluster, outlook->spare);
}

static RwRoom free_now(const RwNode *node)
{
    return rw_node_is_open(node) ? node->free : (RwRoom){0};
}

static RwRoom *copy_free_rooms(const RwCluster *cluster)
{
    RwRoom *rooms = g_new0(RwRoom, cluster->nodes->len);
    RW_EACH (RwNode, node, cluster->nodes)
        rooms[node->index] = free_now(node);
    return rooms;
}

static bool meets_reservation(const RwOutlook *outlook, double end)
{
    return outlook->spare != NULL && end > outlook->reserved_from;
}

static uint32_t room_on(const RwOutlook *outlook, const Rw__Request *request, const RwNode *node,
                        bool spare_only)
{
    uint32_t spare =
        spare_only ? rw_fit_ranks(request, node, outlook->spare[node->index]) : UINT32_MAX;
    return spare > 0 ? MIN(spare, rw_fit_ranks(request, node, free_now(node))) : 0;
}

/* Stops counting at `enough`. */
static uint32_t count_room(const RwOutlook *outlook, const Rw__Request *request, double seconds,
                           uint32_t enough, uint32_t *rooms)
{
    bool spare_only = meets_reservation(outlook, seconds);
    Search among = search(outlook, &outlook->free, request);
    uint32_t total = 0;
    for (const RwNode *node; total < enough && (node = search_next(&among)) != NULL;) {
        uint32_t ranks = room_on(outlook, request, node, spare_only);
        if (rooms != NULL)
            rooms[node->index] = ranks;
        total += ranks;
    }
    return total;
}

uint32_t rw_outlook_room(const RwOutlook *outlook, const Rw__Request *request, double seconds,
                         uint32_t *rooms)
{
    if (rooms != NULL)
        memset(rooms, 0, outlook->cluster->nodes->len * sizeof *rooms);
    return count_room(outlook, request, seconds, UINT32_MAX, rooms);
}

uint32_t rw_outlook_room_up_to(const RwOutlook *outlook, const Rw__Request *request, double seconds,
                               uint32_t enough)
{
    return count_room(outlook, request, seconds, enough, NULL);
}

/* A learned curve may be fastest below its largest size. */
static double shortest_span(const RwJob *job, uint32_t largest)
{
    if (job->curve.n_points == 0)
        return rw_job_seconds_at_most(job, largest);
    double seconds = rw_job_seconds(job, largest);
    for (size_t i = 0; i < job->n_rungs && job->rungs[i].ranks < largest; i++)
        seconds = MIN(seconds, job->rungs[i].seconds);
    return seconds;
}

bool rw_outlook_may_start(const RwOutlook *outlook, const RwJob *job)
{
    const Rw__Request *request = rw_job_request(job);
    const RwSizes *sizes = &job->sizes;
    uint32_t largest = rw_sizes_floor(sizes, count_room(outlook, request, 0, sizes->max, NULL));
    return largest > 0 && count_room(outlook, request, shortest_span(job, largest), sizes->min,
                                     NULL) >= sizes->min;
}

static void set_waits_for_holders(const RwOutlook *outlook, const Rw__Request *request,
                                  Rw__Decision__Option *options, size_t count)
{
    const GPtrArray *holders = outlook->cluster->holders;
    g_autofree RwRoom *rooms = NULL;
    int64_t fit = count_room(outlook, request, 0, count > 0 ? options[count - 1].ranks : 0, NULL);
    double wait = 0;
    guint next = 0;
    for (size_t i = 0; i < count; i++) {
        while (fit < options[i].ranks && next < holders->len) {
            const RwJob *holder = holders->pdata[next++];
            rooms = rooms ?: copy_free_rooms(outlook->cluster);
            fit += add_shares(outlook, holder, rooms, 1, request);
            wait = wait_for(outlook, holder);
        }
        options[i].wait_seconds = fit >= options[i].ranks ? wait : INFINITY;
    }
}

static uint32_t spare_ranks(const RwOutlook *outlook, const Rw__Request *request, uint32_t enough)
{
    Search among = search(outlook, &outlook->left_over, request);
    uint32_t total = 0;
    for (const RwNode *node; total < enough && (node = search_next(&among)) != NULL;)
        total += rw_fit_ranks(request, node, outlook->spare[node->index]);
    return total;
}

void rw_outlook_set_waits(const RwOutlook *outlook, const RwJob *job, Rw__Decision__Option *options,
                          size_t count)
{
    const Rw__Request *request = rw_job_request(job);
    set_waits_for_holders(outlook, request, options, count);
    if (outlook->spare == NULL)
        return;

    /* An option that would delay the reservation is weighed again once that has started. */
    uint32_t beside_now = count_room(outlook, request, INFINITY, job->sizes.max, NULL);
    uint32_t beside_later = spare_ranks(outlook, request, job->sizes.max);
    for (Rw__Decision__Option *option = options; option < options + count; option++)
        if (option->ranks > (option->wait_seconds > 0 ? beside_later : beside_now) &&
            meets_reservation(outlook, option->wait_seconds + rw_outlook_span(job, option)))
            option->wait_seconds = MAX(option->wait_seconds, outlook->reserved_from);
}

void rw_outlook_reserve(RwOutlook *outlook, const RwJob *job, const Rw__Decision__Option *option)
{
    const Rw__Request *request = rw_job_request(job);
    const GPtrArray *nodes = outlook->cluster->nodes;
    RwRoom *spare = copy_free_rooms(outlook->cluster);
    RW_EACH (RwJob, holder, outlook->cluster->holders) {
        if (wait_for(outlook, holder) > option->wait_seconds)
            break;
        add_shares(outlook, holder, spare, 1, NULL);
    }

    g_autofree uint32_t *rooms = g_new(uint32_t, nodes->len);
    g_autofree uint32_t *taken = g_new(uint32_t, nodes->len);
    RW_EACH (RwNode, node, nodes)
        rooms[node->index] = rw_fit_ranks(request, node, spare[node->index]);
    rw_fit_fewest(rooms, nodes->len, option->ranks, taken);
    RW_EACH (RwNode, node, nodes)
        if (taken[node->index] > 0 || node->seated == request)
            rw_room_add(&spare[node->index], rw_fit_takes(request, node, taken[node->index]), -1);

    outlook->spare = spare;
    list_vacancies(&outlook->left_over, outlook->cluster, spare);
    outlook->reserved_for = job;
    outlook->reserved_from = MAX(option->wait_seconds, RW_MOMENT);
}

const RwJob *rw_outlook_reserved_for(const RwOutlook *outlook)
{
    return outlook->reserved_for;
}
