/* One pass over the cgroups of a node's pods, which brings each to what the division says, or back
 * to what it had. Pinning, repair and release are all this one step. */
#pragma once
#include "agent/enforce/pods/division.h"
#include "agent/enforce/pods/journal.h"
#include "agent/enforce/pods/tree.h"

/* What became of one cgroup. */
typedef struct {
    const RwPodCgroup *cgroup;
    const Rw__Task__Pod *pod; /* whose cores it was to have, or NULL */
    Rw__Original *original;
    int64_t quota; /* that it was given back, or 0 */
    bool drifted;
    GError *error;
} RwPin;

/* Returns an RwPin for each cgroup of the tree. Changes nothing that the journal could not save. */
GPtrArray *rw_converge(const RwHierarchy *hierarchy, const RwPodTree *tree,
                       const RwDivision *division, RwJournal *journal, GError **error);
