/* One node: what it has, what our jobs hold of it, and what other people do there. */
#pragma once
#include "common/message.h"
#include "coordinator/core/machine.h"

/* An amount of a node, as far as fitting a job is concerned. */
typedef struct {
    int64_t cores;
    int64_t memory;
} RwRoom;

/* Other people's use of one core. */
typedef struct {
    float latest;
    float streak_seconds; /* for how long it has been busy */
} RwLoad;

typedef struct RwJob RwJob;

typedef struct {
    char *name;
    uint32_t index; /* in the cluster */
    bool online;
    RwMachine *machine;
    Rw__Enforcement *enforcement;

    RwCpuSet *usable; /* core indexes, like `idle` */
    RwCpuSet *idle;
    RwRoom capacity;
    RwRoom free;
    int64_t *promised; /* memory, by domain */
    GPtrArray *jobs;   /* of RwJob, borrowed */

    Rw__Survey *survey; /* NULL for a node of a cluster file */
    Rw__Sample *sample;
    RwLoad *loads;    /* by core */
    uint32_t crowded; /* idle cores that others have kept busy for some time */
} RwNode;

RwNode *rw_node_new(const char *name);
void rw_node_free(RwNode *node);

/* Makes the node an empty one of this shape. Cores with a thread in `reserved`, which may be NULL,
 * are never given out. */
void rw_node_reset(RwNode *node, RwMachine *machine, const RwCpuSet *reserved);

void rw_node_claim(RwNode *node, RwJob *job, const Rw__Share *share);
void rw_node_release(RwNode *node, RwJob *job, const Rw__Share *share);

/* Ignores a sample that does not match the machine. */
void rw_node_observe(RwNode *node, const Rw__Sample *sample);
bool rw_node_core_is_busy(const RwNode *node, int core);
/* The memory that a new job could have in a domain without pushing anything out. */
int64_t rw_node_local_memory(const RwNode *node, uint32_t domain);

static inline RwRoom rw_room_of(const Rw__Share *share)
{
    return (RwRoom){share->cores, (int64_t)share->memory};
}

/* `sign` is 1 or -1. */
static inline void rw_room_add(RwRoom *room, RwRoom amount, int sign)
{
    room->cores += sign * amount.cores;
    room->memory += sign * amount.memory;
}
