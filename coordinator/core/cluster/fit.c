#include "coordinator/core/cluster/fit.h"

#include "common/options.h"

RwRoom rw_fit_demand(const Rw__Request *request, uint32_t ranks)
{
    return (RwRoom){(int64_t)ranks * request->cores_per_rank,
                    (int64_t)(ranks * request->memory_per_rank + (ranks > 0 ? request->memory : 0)),
                    .huge_pages = (int64_t)(ranks * request->huge_pages_per_rank)};
}

RwRoom rw_fit_takes(const Rw__Request *request, const RwNode *node, uint32_t ranks)
{
    return request->pods != NULL ? rw_pods_take(request, node, ranks)
                                 : rw_fit_demand(request, ranks);
}

uint32_t rw_fit_up_to(const Rw__Request *request, const RwCluster *cluster, uint32_t enough)
{
    uint64_t ranks = 0;
    RW_EACH (RwNode, node, cluster->nodes) {
        ranks += rw_fit_ranks(request, node, node->capacity);
        if (ranks >= enough)
            return enough;
    }
    return (uint32_t)ranks;
}

uint32_t rw_fit_most(const Rw__Request *request, const RwCluster *cluster)
{
    return rw_fit_up_to(request, cluster, RW_MAX_RANKS);
}

bool rw_fit_is_stuck(const RwJob *job, const RwCluster *cluster)
{
    const Rw__Request *request = rw_job_request(job);
    if (request->pods != NULL)
        return rw_pods_are_stuck(job, cluster);
    int64_t lacking = rw_sizes_ceiling(&job->sizes, 1);
    RW_EACH (RwNode, node, cluster->nodes) {
        lacking -= rw_node_is_open(node) ? rw_fit_ranks(request, node, node->capacity) : 0;
        if (lacking <= 0)
            return false;
    }
    return true;
}

/* The tightest room that holds all that is wanted, else the largest. */
static bool is_better(uint32_t room, uint32_t best, uint32_t wanted)
{
    return best < wanted ? room > best : room >= wanted && room < best;
}

bool rw_fit_fewest(const uint32_t *rooms, uint32_t count, uint32_t wanted, uint32_t *taken)
{
    memset(taken, 0, count * sizeof *taken);
    while (wanted > 0) {
        uint32_t best = 0, best_room = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (taken[i] == 0 && is_better(rooms[i], best_room, wanted)) {
                best = i;
                best_room = rooms[i];
            }
        }
        if (best_room == 0)
            return false;
        taken[best] = MIN(best_room, wanted);
        wanted -= taken[best];
    }
    return true;
}
