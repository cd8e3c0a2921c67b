/* What jobs and nodes carry for the sake of power. */
#pragma once
#include "common/base.h"

typedef struct {
    GHashTable *by_node; /* name -> its latest Rw__Energy there; NULL before the first */
    /* Of its draw, as in Profile.power_draw: sums over the node-seconds that were measured. */
    double seconds, sum, sum_of_squares;
    /* When there should be power for it, if the last pass found too little; else 0. */
    double ready_time;
    /* As in Rw__Energy, of the node where they are highest. */
    double lost_seconds, grace_seconds;
    /* As in Rw__Task, and whether its nodes have yet to be told. */
    float agreed_level;
    bool has_new_level;
} RwJobPower;

typedef struct {
    double cap_watts; /* that it has been told to keep, or 0 */
    float excess[2];  /* what it drew over its cap, in the last two samples */
} RwNodePower;

typedef struct RwBudget RwBudget;

/* The part of its time that a job would have needed without our caps. Only that is its own speed.
 */
static inline double rw_uncapped_part(double lost_seconds, double seconds)
{
    return lost_seconds > 0 && lost_seconds < seconds ? 1 - lost_seconds / seconds : 1;
}
