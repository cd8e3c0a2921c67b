/* Decides what each agent measures, and draws conclusions from their surveys.
 *
 * One node of each kind of hardware calibrates, and the rest are given its result. One node of each
 * zone is its landmark, and nodes time only their round trips to landmarks, so the cost grows with
 * the number of nodes and not with its square. A node without a zone label joins the zone of a
 * landmark that is near, or else founds one. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

enum {
    RW_MAX_LANDMARKS = 32
};

typedef struct RwSurveyor RwSurveyor;

/* Borrows the cluster. */
RwSurveyor *rw_surveyor_new(RwCluster *cluster);
void rw_surveyor_free(RwSurveyor *surveyor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwSurveyor, rw_surveyor_free)

/* Sets zones and the latencies between them. Adds to `changed`, a set of RwNode, those whose
 * briefing is new. Call it when surveys, labels or the nodes that are online have changed. */
void rw_surveyor_review(RwSurveyor *surveyor, GHashTable *changed);

/* Call it just before the cluster forgets the node. */
void rw_surveyor_forget(RwSurveyor *surveyor, const RwNode *node);

/* NULL until the node has been reviewed. */
const Rw__Briefing *rw_surveyor_briefing(const RwSurveyor *surveyor, const RwNode *node);
