/* When room will come free, if running jobs end as predicted; and the one reservation, which later
 * jobs may pass only if they do not delay it. Lives for one pass. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

typedef struct RwOutlook RwOutlook;

RwOutlook *rw_outlook_new(const RwCluster *cluster, double now);
void rw_outlook_free(RwOutlook *outlook);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwOutlook, rw_outlook_free)

/* Fills `rooms`, by node, with the ranks that could start now and run for `seconds`, and returns
 * their sum. `rooms` may be NULL. */
uint32_t rw_outlook_room(const RwOutlook *outlook, const Rw__Request *request, double seconds,
                         uint32_t *rooms);

/* The sum alone, which it stops counting once that is `enough`. */
uint32_t rw_outlook_room_up_to(const RwOutlook *outlook, const Rw__Request *request, double seconds,
                               uint32_t enough);

/* For how long an option is taken to hold its cores, where it could delay the reservation. */
static inline double rw_outlook_span(const RwJob *job, const Rw__Decision__Option *option)
{
    double at_most = rw_job_seconds_at_most(job, option->ranks);
    return MAX(option->run_seconds, at_most);
}

/* A quick test: if it fails, no size of the job can start now. */
bool rw_outlook_may_start(const RwOutlook *outlook, const RwJob *job);

/* Sets the wait of each option, which must be in rising order of size: INFINITY for one that needs
 * a node that is closed. */
void rw_outlook_set_waits(const RwOutlook *outlook, const RwJob *job, Rw__Decision__Option *options,
                          size_t count);

void rw_outlook_reserve(RwOutlook *outlook, const RwJob *job, const Rw__Decision__Option *option);
/* The job that has the reservation, or NULL. */
const RwJob *rw_outlook_reserved_for(const RwOutlook *outlook);

/* Whether there is a reservation, and it does not count on this holder's end. */
bool rw_outlook_outlasts(const RwOutlook *outlook, const RwJob *holder);

/* Takes in a job that has just claimed its allocation; or leaves out one that is about to change
 * it. */
void rw_outlook_add(RwOutlook *outlook, const RwJob *job);
void rw_outlook_remove(RwOutlook *outlook, const RwJob *job);
