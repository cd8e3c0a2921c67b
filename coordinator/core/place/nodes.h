/* Chooses a job's nodes, from counts alone.
 *
 * It tries each class of core speed, alone and with all faster ones, and for a job that is bound by
 * bandwidth also half as many ranks on twice the nodes. Each try takes the fewest zones, then
 * switches, then nodes. The time model picks among the tries. */
#pragma once
#include "coordinator/core/place/scene.h"

typedef struct {
    uint32_t site, ranks;
} RwPortion;

typedef struct {
    GArray *portions; /* of RwPortion, with zones and switches kept together */
    RwBand band;
    bool thinned; /* over more nodes than it needs, for their bandwidth */
    double pace;  /* of the slowest core, were it not busy */
    RwStrain strain;
    double distance; /* between the nodes */
    double cost;     /* all factors together, and the harm to others */
} RwNodeChoice;

/* Fails if the scene has too little room. */
bool rw_nodes_choose(RwNodeChoice *choice, const RwScene *scene, uint32_t ranks);
void rw_node_choice_clear(RwNodeChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwNodeChoice, rw_node_choice_clear)

/* How far a set of nodes reaches. */
typedef struct {
    uint32_t nodes, switches, zones;
    double milliseconds; /* the mean round trip between its zones */
} RwReach;

/* `nodes` must keep zones and switches together. */
RwReach rw_nodes_reach(const GPtrArray *nodes, const RwNetwork *network);
