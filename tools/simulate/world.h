/* The simulated world: a clock, jobs that arrive, and how long they really take. It tells a
 * scheduler only what a live one would learn. Jobs are numbered from 0 as they arrive. */
#pragma once
#include "tools/simulate/schedule.h"

#define RW_RESIZE_SECONDS 30.0

typedef struct RwWorld RwWorld;
typedef struct RwScheduler RwScheduler;

/* Comes first in each scheduler's own struct. All that ends or arrives at one moment is reported
 * before it decides. */
struct RwScheduler {
    /* The ask outlives the scheduler. */
    bool (*submitted)(RwScheduler *scheduler, const RwAsk *ask, double now, GError **error);
    void (*ended)(RwScheduler *scheduler, guint job, double now);
    void (*decide)(RwScheduler *scheduler, RwWorld *world, double now);
    void (*free)(RwScheduler *scheduler);
};

static inline void rw_scheduler_free(RwScheduler *scheduler)
{
    scheduler->free(scheduler);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwScheduler, rw_scheduler_free)

/* For a scheduler that is deciding. `speed` is that of the job's slowest core. */
void rw_world_start(RwWorld *world, guint job, uint32_t ranks, double speed);
/* The job's cores change at once, and it does no work for the first RW_RESIZE_SECONDS. Fails while
 * it is in such a pause. */
bool rw_world_resize(RwWorld *world, guint job, uint32_t ranks, double speed);
/* From now on, and until it is resized, the job's work takes this many times as long. */
void rw_world_slow(RwWorld *world, guint job, double slowdown);
/* Has the scheduler decide again at this time, unless something happens sooner. */
void rw_world_wake(RwWorld *world, double time);

typedef void (*RwProgressFunc)(guint jobs_ended, void *data);

/* Runs every job to its end, and returns the schedule. */
GArray *rw_world_run(const RwWorkload *workload, RwScheduler *scheduler, RwProgressFunc progress,
                     void *data, GError **error);
