/* Every decision, and no I/O.
 *
 * The caller says what happened and when. The core changes its jobs only by events, which it also
 * collects as effects. The caller stores those, acts on them, and then settles them. The daemon,
 * `plan` and the tests all drive this same code. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

typedef struct RwCore RwCore;

typedef struct {
    GPtrArray *events;   /* of Rw__JobEvent, in order */
    GPtrArray *profiles; /* of Rw__Profile: those that changed; one with no runs is forgotten */
    GHashTable *nodes;   /* a set of RwNode: those whose jobs changed */
} RwEffects;

/* New jobs are numbered from last_serial + 1. */
RwCore *rw_core_new(uint64_t last_serial);
void rw_core_free(RwCore *core);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwCore, rw_core_free)

/* After a restart: profiles first, then unfinished jobs. Both take their message. */
void rw_core_restore_profile(RwCore *core, Rw__Profile *profile);
void rw_core_restore_job(RwCore *core, Rw__Job *record);

/* Nodes join, go offline and are observed through the cluster. */
RwCluster *rw_core_cluster(const RwCore *core);

/* Limits and shares are set through the owners. */
RwOwners *rw_core_owners(const RwCore *core);

/* What was learned of each app. */
const RwModel *rw_core_model(const RwCore *core);
/* Adds copies of the profile's runs to what is known of its app: all of them, or none. */
bool rw_core_import(RwCore *core, const Rw__Profile *profile, GError **error);
/* Fails if nothing was known. */
bool rw_core_forget(RwCore *core, const char *app);

/* A job stays until the effects of its end are settled. */
RwJob *rw_core_find(const RwCore *core, const char *id);
RwJob *rw_core_find_by_key(const RwCore *core, const char *key);
/* Oldest first. The array is the caller's, and the jobs are borrowed. */
GPtrArray *rw_core_list(const RwCore *core);
uint64_t rw_core_next_serial(const RwCore *core);
size_t rw_core_count(const RwCore *core);
bool rw_core_has_queue(const RwCore *core);
/* Brings `waiting` up to date in the queued jobs; in a very long queue, only in the foreseen. */
void rw_core_forecast(const RwCore *core, double now);
/* The first so many queued jobs by a fresh forecast, and then those without a position in it. */
GPtrArray *rw_core_list_waiting(const RwCore *core, guint most, double now);
/* NULL if none is queued. */
const RwJob *rw_core_oldest_waiting(const RwCore *core);
/* For a queued job, going by the last forecast. */
char *rw_core_explain_wait(const RwCore *core, const RwJob *job, double now);
/* The job as a reply. One that waits has its reason, its estimated start and the sizes weighed. */
Rw__Job *rw_core_describe(const RwCore *core, const RwJob *job, double now);
/* To weigh a job takes a look at every node, so here one that is far back is only told its turn. */
Rw__Job *rw_core_describe_in_list(const RwCore *core, RwJob *job, double now);

/* Makes a job, or on error nothing at all. */
RwJob *rw_core_submit(RwCore *core, const Rw__JobEvent__Submitted *submission, double now,
                      GError **error);
Rw__Plan *rw_core_plan(RwCore *core, const char *owner, const Rw__Request *request, double now,
                       GError **error);

/* These five do nothing where the job's state makes them moot, so reports may repeat. */
void rw_core_started(RwCore *core, RwJob *job, double now);
/* A queued job ends at once. Any other keeps its cores until its end is reported. */
void rw_core_cancel(RwCore *core, RwJob *job, double now);
/* Cancels a queued job that can never start. */
void rw_core_give_up(RwCore *core, RwJob *job, const char *reason, double now);
/* For both, nothing of the job may be left on its cores. */
void rw_core_requeue(RwCore *core, RwJob *job, const char *reason, double now);
/* After an outcome that is `lost`, a job that asked to be is queued again. */
void rw_core_ended(RwCore *core, RwJob *job, const Rw__Outcome *outcome, double now);

/* Gives a queued job the allocation that it is found to hold. Borrows it. */
void rw_core_adopt(RwCore *core, RwJob *job, Rw__Allocation *allocation, double now);
/* Has the node's assignment sent again, though its jobs are the same. */
void rw_core_touch_node(RwCore *core, RwNode *node);

/* Claims what a grow needs at once, and frees nothing. `rooms` is as for rw_resize_place. */
bool rw_core_offer_resize(RwCore *core, RwJob *job, uint32_t ranks, const uint32_t *rooms,
                          const char *reason, double now, GError **error);
/* The job's answer, once it has let go of the cores that it is not to keep. Both do nothing unless
 * an offer is open. */
void rw_core_confirm_resize(RwCore *core, RwJob *job, double pause_seconds, double now);
void rw_core_abandon_resize(RwCore *core, RwJob *job, const char *reason, double now);
/* The job had done this fraction of its work at that time. Not stored; reports may repeat. */
void rw_core_progress(RwCore *core, RwJob *job, double done, double now);

/* Keeps a queued job from starting, and any other from being resized by the scheduler. */
void rw_core_hold(RwCore *core, RwJob *job, bool held, double now);
/* Does nothing unless the job is queued. The priority must have been admitted. */
void rw_core_prioritize(RwCore *core, RwJob *job, int32_t priority, double now);
/* The same two for an operator. The record then says what the job's owner must not undo. */
void rw_core_impose_hold(RwCore *core, RwJob *job, double now);
void rw_core_impose_priority(RwCore *core, RwJob *job, int32_t priority, double now);

/* Starts what should start, and offers resizes. Call it after changes, now and then while jobs
 * wait, and at the next chance. Its work is bounded: it returns whether it has left some for
 * another call. */
bool rw_core_schedule(RwCore *core, double now);
/* Ends the jobs that waited for one that has just failed, as rw_core_schedule does. One of the two
 * must come before effects are settled, since a job that is gone is taken to have succeeded. */
void rw_core_pass_on_failures(RwCore *core, double now);
/* When a job that may not be resized just now will have rested enough; INFINITY if there is none.
 */
double rw_core_next_chance(const RwCore *core, double now);

const RwEffects *rw_core_effects(const RwCore *core);
/* Drops the effects, and the jobs that have ended. */
void rw_core_settle(RwCore *core);
/* The jobs submitted among the effects never were, from this serial on. For when the effects cannot
 * be stored, or the rest of a batch is refused. */
void rw_core_retract_submissions(RwCore *core, uint64_t first_serial);
