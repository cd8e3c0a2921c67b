/* Jobs and nodes in short. Measurements are rounded, so that noise is not a change. */
#pragma once
#include "coordinator/core/core.h"

/* NULL if the node has not been heard from lately. */
const Rw__Sample *rw_recent_sample(const RwNode *node, double now);

Rw__NodeSummary *rw_summarize_node(const RwNode *node, double now);

/* What has happened to the job so far. */
Rw__JobSummary *rw_summarize_record(const Rw__Job *record, const RwCluster *cluster);
/* Adds what is expected of an unfinished job, and why it waits. For a waiting job, this looks at
 * every node. */
void rw_summary_add_outlook(Rw__JobSummary *summary, const RwCore *core, const RwJob *job,
                            double now);
