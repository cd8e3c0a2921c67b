/* The jobs that could start, in the order of their turns.
 *
 * Each owner has a line: by priority, then least work first, which is what shortens the mean
 * turnaround. The jobs of a batch stand together, longest first. A job gains a level of priority
 * for each day that it waits, and from then on its work no longer counts against it. The next turn
 * goes to the owner for whom recent usage plus the work of its next job is least. Usage counts
 * for more while any line is long, and the sum for less as the job waits.
 *
 * The lines are kept in order as jobs come and go, so no pass sorts anything. */
#pragma once
#include "coordinator/core/job/job.h"

typedef struct RwQueue RwQueue;

RwQueue *rw_queue_new(void);
void rw_queue_free(RwQueue *queue);

/* Removing one that is not there does nothing. */
void rw_queue_add(RwQueue *queue, RwJob *job, double now);
void rw_queue_remove(RwQueue *queue, RwJob *job);
/* For a job whose curve has changed. */
void rw_queue_update(RwQueue *queue, RwJob *job, double now);
/* A job that has waited long and has the reservation no longer yields to other owners. */
void rw_queue_note_reservation(RwQueue *queue, const RwJob *job, double now);
/* Promotes the jobs that have waited another day. */
void rw_queue_age(RwQueue *queue, double now);

/* A job that no nodes suit, as they are, is noted as stuck, and passes then walk past it. A review
 * forgets those notes: at once if they are few or `open_cores` has risen, else after a while. */
void rw_queue_note_stuck(RwQueue *queue, RwJob *job);
bool rw_queue_is_stuck(const RwQueue *queue, const RwJob *job);
void rw_queue_review_stuck(RwQueue *queue, int64_t open_cores, double now);

/* A rough count of what goes before a job, if owners take equal turns. It needs no walk. */
typedef struct {
    double jobs, work;
} RwAhead;

RwAhead rw_queue_ahead_of(const RwQueue *queue, const RwJob *job);

uint32_t rw_queue_length(const RwQueue *queue);
/* The cores that all its jobs would take at their smallest sizes. */
int64_t rw_queue_cores(const RwQueue *queue);
/* The part of the cluster that is the owner's, if all who wait get their share. */
double rw_queue_portion(const RwQueue *queue, const RwOwner *owner);

enum {
    RW_MAX_TURN = 64
};

/* One job, or the next several of a batch. */
typedef struct {
    RwJob *jobs[RW_MAX_TURN];
    size_t count;
    double other_work; /* the least core-seconds of the batch's other queued jobs */
} RwTurn;

/* Walks the queue. Tell it of a job before that leaves the queue. */
typedef struct RwTurns RwTurns;

RwTurns *rw_turns_new(const RwQueue *queue, double now);
/* Likewise, past the jobs that are stuck. */
RwTurns *rw_turns_new_unstuck(const RwQueue *queue, double now);
void rw_turns_free(RwTurns *turns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwTurns, rw_turns_free)

bool rw_turns_next(RwTurns *turns, RwTurn *turn);

/* The rest concern the owner of the last turn. */

/* Lists the jobs of no batch that follow `job` at its level. Returns how many. */
size_t rw_turns_peek(const RwTurns *turns, const RwJob *job, RwJob **jobs, size_t most);
void rw_turns_forget(RwTurns *turns, const RwJob *job);
void rw_turns_charge(RwTurns *turns, double core_seconds);
void rw_turns_skip_owner(RwTurns *turns);
