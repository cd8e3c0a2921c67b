#include "coordinator/core/outlook.h"

#include <math.h>

#include "coordinator/core/fit.h"

typedef struct {
    double wait;
    const RwNode *node;
    RwRoom room;
} Release;

struct RwOutlook {
    const RwCluster *cluster;
    double now;
    GArray *releases; /* of Release, soonest first */

    const RwJob *reserved_for;
    double reserved_from, reserved_until; /* in seconds from now */
    RwRoom *spare;                        /* by node: what the reservation leaves over */
};

static int by_wait(gconstpointer a, gconstpointer b)
{
    double first = ((const Release *)a)->wait, second = ((const Release *)b)->wait;
    return (first > second) - (first < second);
}

static void add_releases(RwOutlook *outlook, const RwJob *job)
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    double wait = rw_job_seconds_left(job, outlook->now);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        const RwNode *node = rw_cluster_find(outlook->cluster, share->node);
        if (node == NULL || !rw_node_is_open(node))
            continue;
        Release release = {wait, node, rw_room_of(node, share)};
        g_array_append_val(outlook->releases, release);
        if (outlook->spare != NULL && wait > outlook->reserved_from)
            rw_room_add(&outlook->spare[release.node->index], release.room, -1);
    }
}

RwOutlook *rw_outlook_new(const RwCluster *cluster, double now)
{
    RwOutlook *outlook = g_new(RwOutlook, 1);
    *outlook = (RwOutlook){cluster, now, g_array_new(FALSE, FALSE, sizeof(Release))};
    RW_EACH (RwJob, job, cluster->holders)
        add_releases(outlook, job);
    g_array_sort(outlook->releases, by_wait);
    return outlook;
}

void rw_outlook_free(RwOutlook *outlook)
{
    g_array_unref(outlook->releases);
    g_free(outlook->spare);
    g_free(outlook);
}

void rw_outlook_add(RwOutlook *outlook, const RwJob *job)
{
    add_releases(outlook, job);
    g_array_sort(outlook->releases, by_wait);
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

static bool meets_reservation(const RwOutlook *outlook, double wait, double seconds)
{
    return outlook->spare != NULL && wait < outlook->reserved_until &&
           wait + seconds > outlook->reserved_from;
}

uint32_t rw_outlook_room(const RwOutlook *outlook, const Rw__Request *request, double seconds,
                         uint32_t *rooms)
{
    bool spare_only = meets_reservation(outlook, 0, seconds);
    uint32_t total = 0;
    RW_EACH (RwNode, node, outlook->cluster->nodes) {
        uint32_t ranks = rw_fit_ranks(request, node, free_now(node));
        if (spare_only)
            ranks = MIN(ranks, rw_fit_ranks(request, node, outlook->spare[node->index]));
        if (rooms != NULL)
            rooms[node->index] = ranks;
        total += ranks;
    }
    return total;
}

static void set_waits_for_releases(const RwOutlook *outlook, const Rw__Request *request,
                                   Rw__Decision__Option *options, size_t count)
{
    g_autofree RwRoom *rooms = copy_free_rooms(outlook->cluster);
    uint32_t fit = rw_outlook_room(outlook, request, 0, NULL);
    double wait = 0;
    guint next = 0;
    for (size_t i = 0; i < count; i++) {
        while (fit < options[i].ranks && next < outlook->releases->len) {
            const Release *release = &g_array_index(outlook->releases, Release, next++);
            RwRoom *room = &rooms[release->node->index];
            fit -= rw_fit_ranks(request, release->node, *room);
            rw_room_add(room, release->room, 1);
            fit += rw_fit_ranks(request, release->node, *room);
            wait = release->wait;
        }
        options[i].wait_seconds = fit >= options[i].ranks ? wait : INFINITY;
    }
}

static uint32_t spare_ranks(const RwOutlook *outlook, const Rw__Request *request)
{
    uint32_t total = 0;
    RW_EACH (RwNode, node, outlook->cluster->nodes)
        total += rw_fit_ranks(request, node, outlook->spare[node->index]);
    return total;
}

bool rw_outlook_set_waits(const RwOutlook *outlook, const Rw__Request *request,
                          Rw__Decision__Option *options, size_t count)
{
    set_waits_for_releases(outlook, request, options, count);
    if (outlook->spare == NULL)
        return false;

    uint32_t beside_now = rw_outlook_room(outlook, request, INFINITY, NULL);
    uint32_t beside_later = spare_ranks(outlook, request);
    bool put_off = false;
    for (Rw__Decision__Option *option = options; option < options + count; option++) {
        if (!meets_reservation(outlook, option->wait_seconds, option->run_seconds) ||
            option->ranks <= (option->wait_seconds > 0 ? beside_later : beside_now))
            continue;
        option->wait_seconds =
            option->ranks <= beside_later ? outlook->reserved_from : outlook->reserved_until;
        put_off = true;
    }
    return put_off;
}

void rw_outlook_reserve(RwOutlook *outlook, const RwJob *job, const Rw__Decision__Option *option)
{
    const Rw__Request *request = rw_job_request(job);
    const GPtrArray *nodes = outlook->cluster->nodes;
    RwRoom *spare = copy_free_rooms(outlook->cluster);
    for (guint i = 0; i < outlook->releases->len; i++) {
        const Release *release = &g_array_index(outlook->releases, Release, i);
        if (release->wait <= option->wait_seconds)
            rw_room_add(&spare[release->node->index], release->room, 1);
    }

    g_autofree uint32_t *rooms = g_new(uint32_t, nodes->len);
    g_autofree uint32_t *taken = g_new(uint32_t, nodes->len);
    RW_EACH (RwNode, node, nodes)
        rooms[node->index] = rw_fit_ranks(request, node, spare[node->index]);
    rw_fit_fewest(rooms, nodes->len, option->ranks, taken);
    for (guint i = 0; i < nodes->len; i++)
        rw_room_add(&spare[i], rw_fit_takes(request, nodes->pdata[i], taken[i]), -1);

    outlook->spare = spare;
    outlook->reserved_for = job;
    outlook->reserved_from = option->wait_seconds;
    outlook->reserved_until = option->wait_seconds + option->run_seconds;
}

const RwJob *rw_outlook_reserved_for(const RwOutlook *outlook)
{
    return outlook->reserved_for;
}
