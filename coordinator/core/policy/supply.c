#include "coordinator/core/policy/supply.h"

#include <math.h>

/* Beyond so many returns, one joins the next if that is only this much further off. */
static const guint EXACT_RETURNS = 256;
static const double NEAR = 1.03;

/* The array has the latest first, so that the next is cheap to remove. */
typedef struct {
    double time;
    int64_t cores;
} Return;

static Return *return_at(const RwSupply *supply, guint index)
{
    return &g_array_index(supply->returns, Return, index);
}

static void insert(RwSupply *supply, guint index, Return back)
{
    Return *later =
        index > 0 && supply->returns->len >= EXACT_RETURNS ? return_at(supply, index - 1) : NULL;
    if (later != NULL && later->time - supply->time <= (back.time - supply->time) * NEAR)
        later->cores += back.cores;
    else
        g_array_insert_val(supply->returns, index, back);
}

static RwSupply supply_of(const RwCluster *cluster, const RwOwner *owner, int64_t free, double now)
{
    RwSupply supply = {0, free, g_array_new(FALSE, FALSE, sizeof(Return))};
    for (guint i = cluster->holders->len; i-- > 0;) {
        const RwJob *job = cluster->holders->pdata[i];
        Return back = {MAX(job->expected_end - now, RW_MOMENT), rw_job_held_cores(job)};
        if (owner == NULL || job->owner == owner)
            insert(&supply, supply.returns->len, back);
    }
    return supply;
}

RwSupply rw_supply_of_cluster(const RwCluster *cluster, double now)
{
    return supply_of(cluster, NULL, rw_cluster_free_cores(cluster), now);
}

RwSupply rw_supply_of_owner(const RwCluster *cluster, const RwOwner *owner, int64_t cores,
                            double now)
{
    return supply_of(cluster, owner, cores - owner->cores, now);
}

RwSupply rw_supply_copy(const RwSupply *supply)
{
    return (RwSupply){supply->time, supply->free, g_array_copy(supply->returns)};
}

void rw_supply_clear(RwSupply *supply)
{
    g_clear_pointer(&supply->returns, g_array_unref);
}

int64_t rw_supply_cores(const RwSupply *supply)
{
    int64_t cores = supply->free;
    for (guint i = 0; i < supply->returns->len; i++)
        cores += return_at(supply, i)->cores;
    return cores;
}

double rw_supply_when(const RwSupply *supply, int64_t cores)
{
    double time = supply->time;
    int64_t free = supply->free;
    for (guint i = supply->returns->len; free < cores && i-- > 0;) {
        time = return_at(supply, i)->time;
        free += return_at(supply, i)->cores;
    }
    return free >= cores ? time : INFINITY;
}

bool rw_supply_advance(RwSupply *supply)
{
    guint left = supply->returns->len;
    if (left == 0)
        return false;
    supply->time = return_at(supply, left - 1)->time;
    while (left > 0 && return_at(supply, left - 1)->time == supply->time)
        supply->free += return_at(supply, --left)->cores;
    g_array_set_size(supply->returns, left);
    return true;
}

void rw_supply_take(RwSupply *supply, int64_t cores, double seconds)
{
    while (supply->free < cores)
        if (!rw_supply_advance(supply))
            g_return_if_reached();
    Return back = {supply->time + seconds, cores};
    guint low = 0, high = supply->returns->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (return_at(supply, middle)->time >= back.time)
            low = middle + 1;
        else
            high = middle;
    }
    insert(supply, low, back);
    supply->free -= cores;
}
