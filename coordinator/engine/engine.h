/* Drives the core in a daemon. After changes it takes a turn: it runs a pass, commits all that has
 * happened as one group, and only then lets observers act on it. */
#pragma once
#include "coordinator/engine/history.h"
#include "coordinator/store/store.h"

typedef struct RwEngine RwEngine;

typedef struct {
    /* The effects, perhaps none, are on disk. Ended jobs can still be found, for the last time.
     * It must not change the core. */
    void (*stored)(const RwEffects *effects, void *data);
    /* Optional. They could not be stored. Submissions were retracted; the rest is tried again. */
    void (*failed)(const GError *error, void *data);
} RwObserver;

RwEngine *rw_engine_open(const char *database, GError **error);
void rw_engine_free(RwEngine *engine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwEngine, rw_engine_free)

RwCore *rw_engine_core(const RwEngine *engine);
RwStore *rw_engine_store(const RwEngine *engine);
RwHistory *rw_engine_history(const RwEngine *engine);
/* How long the latest turn took, up to its observers. */
double rw_engine_turn_seconds(const RwEngine *engine);
/* Of that, the pass; 0 if it had none. In a large cluster, passes rest between them. */
double rw_engine_pass_seconds(const RwEngine *engine);

void rw_engine_observe(RwEngine *engine, const RwObserver *observer, void *data);
/* For one whose state the others read. */
void rw_engine_observe_first(RwEngine *engine, const RwObserver *observer, void *data);
void rw_engine_unobserve(RwEngine *engine, void *data);

/* Call after any change to the core. The turn comes from the main loop. */
void rw_engine_touch(RwEngine *engine);

RwNode *rw_engine_find_node(const RwEngine *engine, const char *name, GError **error);

/* Any job, finished or not, as a reply. */
Rw__Job *rw_engine_describe(RwEngine *engine, const char *id, GError **error);
