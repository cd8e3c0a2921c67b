/* The part of a pass that resizes running jobs. Before any job starts, they shrink to make room for
 * those that wait. Afterwards, they grow into the cores that are left. */
#pragma once
#include "coordinator/core/policy/outlook.h"
#include "coordinator/core/policy/pass.h"

/* Lives for one pass. */
typedef struct RwElastic RwElastic;

/* Sets `share` in the waiting jobs that there is room for once running ones have shrunk, and asks
 * those to shrink, unless `actions` is NULL. */
RwElastic *rw_elastic_begin(const RwPass *pass, const RwActions *actions);
void rw_elastic_free(RwElastic *elastic);

/* Whether cores are about to come free. */
bool rw_elastic_is_shrinking(const RwElastic *elastic);
/* The cores that running jobs could give up. */
int64_t rw_elastic_slack(const RwElastic *elastic);
/* About how long they would take to do so. */
double rw_elastic_longest_pause(const RwElastic *elastic);

/* For a job behind the reservation: shrinks jobs that will run on past it, if that lets the job
 * start. Returns whether it did. */
bool rw_elastic_make_way(RwElastic *elastic, const RwJob *job, const RwOutlook *outlook);

void rw_elastic_grow(RwElastic *elastic, RwOutlook *outlook);
