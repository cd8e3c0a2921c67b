#include "coordinator/core/cluster/cluster.h"

#include "coordinator/core/power/budget.h"

RwCluster *rw_cluster_new(void)
{
    RwCluster *cluster = g_new0(RwCluster, 1);
    cluster->nodes = g_ptr_array_new_with_free_func((GDestroyNotify)rw_node_free);
    cluster->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    cluster->holders = g_ptr_array_new();
    cluster->awaited =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    cluster->drained = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    cluster->network = rw_network_new();
    cluster->budget = rw_budget_new();
    cluster->welcomes = rw_welcomes_new();
    return cluster;
}

void rw_cluster_free(RwCluster *cluster)
{
    g_hash_table_unref(cluster->by_name);
    g_ptr_array_unref(cluster->nodes);
    g_ptr_array_unref(cluster->holders);
    g_hash_table_unref(cluster->awaited);
    g_hash_table_unref(cluster->drained);
    rw_network_free(cluster->network);
    rw_budget_free(cluster->budget);
    rw_welcomes_free(cluster->welcomes);
    g_free(cluster);
}

RwNode *rw_cluster_find(const RwCluster *cluster, const char *name)
{
    return g_hash_table_lookup(cluster->by_name, name);
}

static RwNode *add_node(RwCluster *cluster, const char *name)
{
    RwNode *node = rw_node_new(name);
    node->drained = g_hash_table_contains(cluster->drained, name);
    node->index = cluster->nodes->len;
    node->welcomes = cluster->welcomes;
    g_ptr_array_add(cluster->nodes, node);
    g_hash_table_insert(cluster->by_name, node->name, node);
    return node;
}

RwNode *rw_cluster_join(RwCluster *cluster, const char *name, RwMachine *machine,
                        const RwCpuSet *reserved)
{
    RwNode *node = rw_cluster_find(cluster, name) ?: add_node(cluster, name);
    g_autoptr(GPtrArray) holders =
        g_ptr_array_copy(g_hash_table_lookup(cluster->awaited, name) ?: node->jobs, NULL, NULL);
    g_hash_table_remove(cluster->awaited, name);
    rw_node_reset(node, machine, reserved);
    node->online = true;
    RW_EACH (RwJob, job, holders)
        rw_node_claim(node, job, rw_job_share_on(job, name));
    return node;
}

void rw_cluster_forget(RwCluster *cluster, RwNode *node)
{
    guint index = node->index;
    g_hash_table_remove(cluster->by_name, node->name);
    g_ptr_array_remove_index(cluster->nodes, index);
    rw_welcomes_forget_node(cluster->welcomes, index);
    for (; index < cluster->nodes->len; index++)
        ((RwNode *)cluster->nodes->pdata[index])->index = index;
}

void rw_cluster_set_drained(RwCluster *cluster, const char *name, bool drained)
{
    RwNode *node = rw_cluster_find(cluster, name);
    if (node != NULL)
        node->drained = drained;
    if (drained)
        g_hash_table_add(cluster->drained, g_strdup(name));
    else
        g_hash_table_remove(cluster->drained, name);
}

bool rw_cluster_is_pool(const RwCluster *cluster)
{
    return cluster->nodes->len == 1 && ((RwNode *)cluster->nodes->pdata[0])->machine->pooled > 0;
}

static void claim_share(RwCluster *cluster, RwJob *job, const Rw__Share *share)
{
    RwNode *node = rw_cluster_find(cluster, share->node);
    if (node != NULL) {
        rw_node_claim(node, job, share);
        return;
    }
    if (!g_hash_table_contains(cluster->awaited, share->node))
        g_hash_table_insert(cluster->awaited, g_strdup(share->node), g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(cluster->awaited, share->node), job);
}

static void release_share(RwCluster *cluster, RwJob *job, const Rw__Share *share)
{
    RwNode *node = rw_cluster_find(cluster, share->node);
    if (node != NULL) {
        rw_node_release(node, job);
        return;
    }
    GPtrArray *holders = g_hash_table_lookup(cluster->awaited, share->node);
    if (holders != NULL && g_ptr_array_remove(holders, job) && holders->len == 0)
        g_hash_table_remove(cluster->awaited, share->node);
}

static void insert_holder(RwCluster *cluster, RwJob *job)
{
    guint low = 0, high = cluster->holders->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (((RwJob *)cluster->holders->pdata[middle])->expected_end <= job->expected_end)
            low = middle + 1;
        else
            high = middle;
    }
    g_ptr_array_insert(cluster->holders, (int)low, job);
}

void rw_cluster_expect(RwCluster *cluster, RwJob *job, double end)
{
    g_ptr_array_remove(cluster->holders, job);
    job->expected_end = end;
    insert_holder(cluster, job);
}

void rw_cluster_claim(RwCluster *cluster, RwJob *job)
{
    insert_holder(cluster, job);
    const Rw__Allocation *allocation = rw_job_allocation(job);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares)
        claim_share(cluster, job, share);
}

void rw_cluster_release(RwCluster *cluster, RwJob *job)
{
    if (!g_ptr_array_remove(cluster->holders, job))
        return;
    const Rw__Allocation *allocation = rw_job_allocation(job);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares)
        release_share(cluster, job, share);
}

int64_t rw_cluster_cores(const RwCluster *cluster)
{
    int64_t cores = 0;
    RW_EACH (RwNode, node, cluster->nodes)
        cores += node->capacity.cores;
    return cores;
}

int64_t rw_cluster_free_cores(const RwCluster *cluster)
{
    int64_t cores = 0;
    RW_EACH (RwNode, node, cluster->nodes)
        cores += rw_node_is_open(node) ? node->free.cores : 0;
    return cores;
}

uint32_t rw_cluster_crowded_cores(const RwCluster *cluster)
{
    uint32_t crowded = 0;
    RW_EACH (RwNode, node, cluster->nodes)
        crowded += rw_node_is_open(node) ? node->crowded : 0;
    return crowded;
}
