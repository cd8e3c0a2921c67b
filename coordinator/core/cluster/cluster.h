/* The nodes, and the jobs that hold parts of them. */
#pragma once
#include "coordinator/core/cluster/network.h"
#include "coordinator/core/cluster/node.h"
#include "coordinator/core/job/job.h"

typedef struct {
    GPtrArray *nodes; /* of RwNode, by index */
    GHashTable *by_name;
    GPtrArray *holders;  /* of RwJob, borrowed; by expected end */
    GHashTable *awaited; /* by the name of a node that has not joined: its holders, in an array */
    GHashTable *drained; /* a set of names, perhaps of nodes that have not joined yet */
    RwNetwork *network;
    RwWelcomes *welcomes;
    const RwModel *model; /* borrowed: how the jobs here behave */
    RwBudget *budget;
} RwCluster;

RwCluster *rw_cluster_new(void);
void rw_cluster_free(RwCluster *cluster);

RwNode *rw_cluster_find(const RwCluster *cluster, const char *name);

/* Brings a node online, new or known, with whatever our jobs already hold on it. */
RwNode *rw_cluster_join(RwCluster *cluster, const char *name, RwMachine *machine,
                        const RwCpuSet *reserved);

/* Frees a node that holds no job. The nodes after it move up by one. */
void rw_cluster_forget(RwCluster *cluster, RwNode *node);

void rw_cluster_set_drained(RwCluster *cluster, const char *name, bool drained);

/* Whether it is one pool, as in `simulate --cores`: nothing to bind, and nobody to explain to. */
bool rw_cluster_is_pool(const RwCluster *cluster);

/* Of the job's allocation. A share on a node that has not joined yet is claimed when it does. */
void rw_cluster_claim(RwCluster *cluster, RwJob *job);
void rw_cluster_release(RwCluster *cluster, RwJob *job);
/* Changes when a holder is expected to end. */
void rw_cluster_expect(RwCluster *cluster, RwJob *job, double end);

/* Cores of every known node, and free ones of those that are online. */
int64_t rw_cluster_cores(const RwCluster *cluster);
int64_t rw_cluster_free_cores(const RwCluster *cluster);
/* Of the free ones, those that other programs keep busy. */
uint32_t rw_cluster_crowded_cores(const RwCluster *cluster);
