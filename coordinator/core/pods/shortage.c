#include "coordinator/core/pods/shortage.h"

#include "coordinator/core/pods/pods.h"

/* Why some nodes take no more: a state, or the resource that they are short of. */
typedef struct {
    const char *text;
    bool is_resource;
    guint nodes;
} Limit;

/* What stops a node from taking one more worker, or one more rank of a worker that we size. */
static Limit find_limit(const Rw__Request *request, const RwNode *node)
{
    const Rw__Pods *pods = request->pods;
    uint32_t each = pods->ranks_per_worker ?: 1, ranks = rw_pods_fit(request, node, node->free);
    uint32_t welcome = rw_pods_welcome(pods->worker, node);
    if (!rw_node_is_open(node))
        return (Limit){node->online ? "drained" : "without an agent"};
    if (welcome == 0 || (pods->ranks_per_worker > 0 && ranks / each >= welcome) ||
        (pods->launcher_apart && node->seated == request))
        return (Limit){"ruled out by selectors, affinity, taints or a cordon"};

    RwRoom left = node->free;
    rw_room_add(&left, rw_pods_take(request, node, ranks + each), -1);
    RW_EACH_FIELD (Rw__Resource, resource, pods->worker, resources) {
        int offer = rw_node_find_offer(node, resource->name);
        if (rw_pods_request(resource, request, node, each) > 0 &&
            (offer < 0 || node->offers[offer].amount + left.named[offer] < 0))
            return (Limit){resource->name, true};
    }
    return (Limit){left.memory < 0 ? "memory" : "whole cores", true};
}

static void count_limit(GArray *limits, Limit limit)
{
    guint i = 0;
    while (i < limits->len && strcmp(g_array_index(limits, Limit, i).text, limit.text) != 0)
        i++;
    if (i == limits->len)
        g_array_append_val(limits, limit);
    g_array_index(limits, Limit, i).nodes++;
}

static void add_limits(GString *text, const Rw__Request *request, const RwCluster *cluster)
{
    g_autoptr(GArray) limits = g_array_new(FALSE, FALSE, sizeof(Limit));
    RW_EACH (RwNode, node, cluster->nodes)
        count_limit(limits, find_limit(request, node));
    for (guint i = 0; i < limits->len; i++) {
        const Limit *limit = &g_array_index(limits, Limit, i);
        g_string_append_printf(text, "%s%u node%s %s%s", i == 0 ? ": " : ", ", limit->nodes,
                               limit->nodes == 1 ? " is" : "s are",
                               limit->is_resource ? "short of " : "", limit->text);
    }
}

void rw_shortage_explain(GString *text, const RwJob *job, const RwCluster *cluster)
{
    const Rw__Request *request = rw_job_request(job);
    uint32_t smallest = rw_job_fewest_ranks(job), ranks = job->waiting.ranks ?: smallest;
    uint32_t each = request->pods->ranks_per_worker ?: 1, fit = 0;
    if (job->obstacle != NULL || cluster->nodes->len == 0) {
        g_string_append(text, job->obstacle ?: "no node has an agent yet");
        return;
    }
    bool has_seat = rw_pods_seat_launcher(job, cluster);
    RW_EACH (RwNode, node, cluster->nodes)
        fit = MIN(fit + rw_pods_fit(request, node, node->free), ranks);

    g_string_append_printf(text, "%s %u %s%s, and there is room for %u",
                           ranks > smallest ? "would finish sooner with" : "needs", ranks / each,
                           request->pods->ranks_per_worker > 0 ? "worker" : "rank",
                           rw_plural(ranks / each), fit / each);
    if (fit < ranks)
        add_limits(text, request, cluster);
    if (!has_seat)
        g_string_append(text, "; no node has room for the launcher");
    else if (fit >= ranks && job->waiting.behind > 0)
        g_string_append_printf(text, ", but it is kept for job %" G_GUINT64_FORMAT,
                               job->waiting.behind);
    if (rw_pods_are_stuck(job, cluster))
        g_string_append(text, "; it would not fit even if no other job ran");
}
