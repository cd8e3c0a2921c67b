/* Which nodes a kind of pod may go to, and how many at once, by all but its resources. */
#pragma once
#include "coordinator/core/cluster/cluster.h"
#include "coordinator/kube/match.h"

typedef struct {
    json_t *pods;      /* an array; a node must suit each of them */
    json_t *companion; /* the job's other kind of pod, or NULL */
    uint32_t count;    /* how many there will be, or 0 if that is open */
} RwRules;

/* The cluster, as far as rules are concerned. All borrowed. */
typedef struct {
    const RwCluster *cluster;
    GHashTable *nodes;      /* name -> Node */
    GHashTable *spaces;     /* name -> Namespace */
    const GPtrArray *pods;  /* all of them; needed only for rules that are social */
    const GPtrArray *shy;   /* those with a required anti-affinity */
    const GPtrArray *among; /* of RwNode: those asked about; NULL for all, which rules that are
                               social or spread need */
} RwNeighbourhood;

/* The same for rules that kube-scheduler would treat alike. */
char *rw_rules_digest(const RwRules *rules);
/* Whether they depend on where other pods are. */
bool rw_rules_are_social(const RwRules *rules);
/* Whether they depend on how many nodes there are. */
bool rw_rules_are_spread(const RwRules *rules);
/* Whether the pod's anti-affinity means `other`. `space` is as for rw_match_term. */
bool rw_pod_shuns(const json_t *pod, const json_t *other, const json_t *space);
/* Whether the two may not share a node. */
bool rw_pods_repel(const json_t *pod, const json_t *other);

/* By the index of the cluster's nodes. UINT32_MAX is no limit. */
uint32_t *rw_welcome(const RwRules *rules, const RwNeighbourhood *around);
