/* All that an agent does about power: it predicts it, charges each job its share, keeps the node's
 * part of a budget, and slows the jobs that allow it. Unless asked to, it changes nothing. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

typedef struct RwPower RwPower;

/* `root` holds the /sys to write to. It keeps its files in the folder `state`, and undoes what an
 * earlier agent left changed. Borrows the topology. */
RwPower *rw_power_new(const char *root, RwTopology *topology, const char *state);
/* Restores every control. */
void rw_power_free(RwPower *power);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwPower, rw_power_free)

/* Call it before the executor, so that no job starts under a neighbour's cap. */
void rw_power_assign(RwPower *power, const Rw__Assignment *assignment);
/* Without the coordinator the budget holds, but the nodes of a job can no longer agree on a level.
 */
void rw_power_disconnect(RwPower *power);
/* Lets go of the tasks that have ended, and adds their energy to their outcomes. */
void rw_power_follow(RwPower *power, Rw__Report *report);
/* Completes the sample's power, if it has any, and acts on it. `report` has been followed. */
void rw_power_sample(RwPower *power, Rw__Sample *sample, const Rw__Report *report,
                     const Rw__Calibration *calibration);
/* By how much the task's time limit should be later. */
double rw_power_grace(const RwPower *power, const char *task);

/* For `rankwise-agent --restore-power`: undoes what a dead agent left changed. */
bool rw_power_restore(GError **error);
