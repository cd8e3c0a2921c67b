/* One node: what it has, what our jobs hold of it, and what other people do there. */
#pragma once
#include "common/message.h"
#include "coordinator/core/cluster/machine.h"
#include "coordinator/core/pods/welcomes.h"
#include "coordinator/core/power/state.h"

enum {
    RW_MAX_NAMED = 8 /* kinds of resource that jobs ask of one node */
};

/* An amount of a node, as far as fitting a job is concerned. */
typedef struct {
    int64_t cores;
    int64_t memory;
    /* In the order of the node's offers. Free room counts from the offer, which changes as other
     * tenants come and go: it is 0 while our jobs take nothing, and negative otherwise. */
    int64_t named[RW_MAX_NAMED];
    int64_t huge_pages; /* in bytes */
} RwRoom;

/* What other tenants leave to our jobs of a named resource. */
typedef struct {
    const char *name; /* interned */
    int64_t amount;
} RwOffer;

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
    const char *zone, *network_switch; /* interned, or NULL if unknown */
    bool drained;                      /* takes no new jobs */
    RwMachine *machine;
    uint32_t threads_per_core; /* the most that any has */
    Rw__Enforcement *enforcement;

    RwCpuSet *usable; /* core indexes, like `idle` */
    RwCpuSet *idle;
    RwRoom capacity;
    RwRoom free;
    int64_t *promised; /* memory, by domain */
    GPtrArray *jobs;   /* of RwJob, borrowed */
    GPtrArray *shares; /* of Rw__Share, borrowed: theirs, in the same order */

    Rw__Survey *survey;           /* NULL for a node of a cluster file */
    RwOffer offers[RW_MAX_NAMED]; /* unused ones come last, and have no name */
    RwWelcomes *welcomes;         /* the cluster's */
    const Rw__Request *seated;    /* the job being weighed, if its launcher would come here */

    Rw__Sample *sample;
    RwLoad *loads;    /* by core */
    uint32_t crowded; /* idle cores that others have kept busy for some time */
    RwNodePower power;
} RwNode;

RwNode *rw_node_new(const char *name);
void rw_node_free(RwNode *node);

/* Makes the node an empty one of this shape. Cores with a thread in `reserved`, which may be NULL,
 * are never given out. */
void rw_node_reset(RwNode *node, RwMachine *machine, const RwCpuSet *reserved);

void rw_node_claim(RwNode *node, RwJob *job, const Rw__Share *share);
void rw_node_release(RwNode *node, RwJob *job);
/* What the job has claimed here, or NULL. */
const Rw__Share *rw_node_share_of(const RwNode *node, const RwJob *job);

/* Fails if the node has too many kinds of resource already. */
bool rw_node_offer(RwNode *node, const char *name, int64_t amount);
/* The resource's index in `offers` and in a room, or -1. */
int rw_node_find_offer(const RwNode *node, const char *name);

/* Ignores a sample that does not match the machine. */
void rw_node_observe(RwNode *node, const Rw__Sample *sample);
bool rw_node_core_is_busy(const RwNode *node, int core);
/* The memory that a new job could have in a domain without pushing anything out. */
int64_t rw_node_local_memory(const RwNode *node, uint32_t domain);

/* Whether new jobs may start there. */
static inline bool rw_node_is_open(const RwNode *node)
{
    return node->online && !node->drained;
}

static inline RwRoom rw_room_of(const RwNode *node, const Rw__Share *share)
{
    RwRoom room = {share->cores, (int64_t)share->memory, .huge_pages = (int64_t)share->huge_pages};
    RW_EACH_FIELD (Rw__Resource, resource, share, resources) {
        int offer = rw_node_find_offer(node, resource->name);
        if (offer >= 0)
            room.named[offer] += resource->amount;
    }
    return room;
}

/* `sign` is 1 or -1. */
static inline void rw_room_add(RwRoom *room, RwRoom amount, int sign)
{
    room->cores += sign * amount.cores;
    room->memory += sign * amount.memory;
    room->huge_pages += sign * amount.huge_pages;
    for (int i = 0; i < RW_MAX_NAMED; i++)
        room->named[i] += sign * amount.named[i];
}
