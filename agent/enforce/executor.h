/* How a node carries out its assignment: all that differs between one machine and a cluster. An
 * implementation starts with this struct. */
#pragma once
#include "agent/sensors/usage.h"
#include "common/message.h"

typedef struct RwExecutor RwExecutor;

struct RwExecutor {
    /* Moves towards the assignment, which may be the same as the last. */
    void (*assign)(RwExecutor *executor, const Rw__Assignment *assignment);
    /* Before each sample: repairs drift, and charges the tasks' use. */
    void (*tick)(RwExecutor *executor);
    /* Every task that the node holds. */
    Rw__Report *(*report)(RwExecutor *executor);
    /* Leaves tasks running. */
    void (*free)(RwExecutor *executor);

    /* Makes a task's time limit later by this much in all. NULL if the coordinator keeps limits. */
    void (*extend)(RwExecutor *executor, const char *task, double seconds);

    Rw__Enforcement *enforcement;

    /* Set by the uplink, to be called when the report would differ. */
    void (*changed)(void *data);
    void *changed_data;
};

static inline void rw_executor_changed(RwExecutor *executor)
{
    if (executor->changed != NULL)
        executor->changed(executor->changed_data);
}

static inline void rw_executor_free(RwExecutor *executor)
{
    executor->free(executor);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwExecutor, rw_executor_free)
