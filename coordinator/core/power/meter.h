/* What nodes' samples say of each job's energy, and teach about its app's draw. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* The power in a node's latest sample; NULL if there is none that makes sense. */
const Rw__Power *rw_meter_power(const RwNode *node);

/* Takes in the node's latest sample, which came `seconds` after the one before. */
void rw_meter_observe(RwNode *node, double seconds);
/* For an attempt that is given up, and a job that is freed. */
void rw_meter_reset(RwJob *job);

/* Over all its nodes; NULL if none measures it. */
Rw__Energy *rw_meter_energy(const RwJob *job);

/* What each of its cores is unlikely to exceed without a cap, as in Profile.power_draw: going by
 * its app, and by the job itself too. */
double rw_meter_usual_draw(const Rw__Request *request, const RwModel *model);
double rw_meter_draw(const RwJob *job, const RwModel *model);
/* The part of its time that follows the clock. */
double rw_meter_sensitivity(const RwJob *job, const char *node, const RwModel *model);

/* Adds a job that has succeeded to its app's profile. */
void rw_meter_learn(const RwJob *job, const RwModel *model);
