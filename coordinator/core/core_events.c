/* What can happen to a job, each as the event that records it. */
#include "coordinator/core/core_internal.h"
#include "coordinator/core/place/company.h"
#include "coordinator/core/power/meter.h"
#include "coordinator/core/power/verdict.h"
#include "coordinator/core/resize/resize.h"

void rw_core_allocate(RwCore *core, RwJob *job, Rw__Allocation *allocation, Rw__Decision *decision,
                      double now)
{
    Rw__JobEvent__Allocated allocated = RW__JOB_EVENT__ALLOCATED__INIT;
    allocated.allocation = allocation;
    allocated.decision = decision;
    rw_core_move(core, job, EVENT(ALLOCATED, allocated, &allocated), now);
}

void rw_core_adopt(RwCore *core, RwJob *job, Rw__Allocation *allocation, double now)
{
    rw_core_allocate(core, job, allocation, NULL, now);
}

void rw_core_started(RwCore *core, RwJob *job, double now)
{
    Rw__JobEvent__Started started = RW__JOB_EVENT__STARTED__INIT;
    if (job->record->state == RW__JOB__STATE__STARTING)
        rw_core_note(core, job, EVENT(STARTED, started, &started), now);
}

void rw_core_give_up(RwCore *core, RwJob *job, const char *reason, double now)
{
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.cancelled = true;
    outcome.reason = (char *)reason;
    rw_core_ended(core, job, &outcome, now);
}

static void end_cancelled(RwCore *core, RwJob *job, double now)
{
    rw_core_give_up(core, job, "cancelled before it started", now);
}

void rw_core_cancel(RwCore *core, RwJob *job, double now)
{
    Rw__JobEvent__CancelRequested requested = RW__JOB_EVENT__CANCEL_REQUESTED__INIT;
    if (job->record->state == RW__JOB__STATE__QUEUED)
        end_cancelled(core, job, now);
    else if (!rw_job_has_ended(job->record) && !job->record->cancelling)
        rw_core_note(core, job, EVENT(CANCEL_REQUESTED, cancel_requested, &requested), now);
}

static bool is_held(const Rw__Job *record)
{
    return record->state == RW__JOB__STATE__QUEUED ? record->held : record->size_held;
}

void rw_core_hold(RwCore *core, RwJob *job, bool held, double now)
{
    Rw__JobEvent__Held hold = RW__JOB_EVENT__HELD__INIT;
    Rw__JobEvent__Released release = RW__JOB_EVENT__RELEASED__INIT;
    if (!rw_job_has_ended(job->record) && is_held(job->record) != held)
        rw_core_move(core, job,
                     held ? EVENT(HELD, held, &hold) : EVENT(RELEASED, released, &release), now);
}

void rw_core_impose_hold(RwCore *core, RwJob *job, double now)
{
    Rw__JobEvent__Held hold = RW__JOB_EVENT__HELD__INIT;
    hold.by_operator = true;
    if (!rw_job_has_ended(job->record) && !job->record->held_by_operator)
        rw_core_move(core, job, EVENT(HELD, held, &hold), now);
}

static void prioritize(RwCore *core, RwJob *job, int32_t priority, bool by_operator, double now)
{
    Rw__JobEvent__Prioritized prioritized = RW__JOB_EVENT__PRIORITIZED__INIT;
    prioritized.priority = priority;
    prioritized.by_operator = by_operator;
    bool is_new = priority != rw_job_request(job)->priority ||
                  (by_operator && priority != job->record->highest_priority);
    if (job->record->state != RW__JOB__STATE__QUEUED || !is_new)
        return;
    /* Not a move: a job that has met its conditions keeps its turn, and the time it has waited. */
    bool in_line = rw_job_is_in_line(job);
    if (in_line)
        rw_policy_leave(core->policy, job, now);
    rw_core_note(core, job, EVENT(PRIORITIZED, prioritized, &prioritized), now);
    job->waiting = (RwWaiting){0};
    if (in_line)
        rw_policy_enter(core->policy, job, now);
}

void rw_core_prioritize(RwCore *core, RwJob *job, int32_t priority, double now)
{
    prioritize(core, job, priority, false, now);
}

void rw_core_impose_priority(RwCore *core, RwJob *job, int32_t priority, double now)
{
    prioritize(core, job, priority, true, now);
}

static void requeue(RwCore *core, RwJob *job, const char *reason, bool lost, double now)
{
    Rw__JobEvent__Requeued requeued = RW__JOB_EVENT__REQUEUED__INIT;
    requeued.reason = (char *)reason;
    requeued.lost = lost;
    rw_message_clear(&job->company);
    rw_meter_reset(job);
    if (job->record->cancelling)
        end_cancelled(core, job, now);
    else if (job->record->state != RW__JOB__STATE__QUEUED && !rw_job_has_ended(job->record))
        rw_core_move(core, job, EVENT(REQUEUED, requeued, &requeued), now);
    job->progress = job->first_progress = (RwMilestone){0};
}

void rw_core_requeue(RwCore *core, RwJob *job, const char *reason, double now)
{
    requeue(core, job, reason, false, now);
}

bool rw_core_offer_resize(RwCore *core, RwJob *job, uint32_t ranks, const uint32_t *rooms,
                          const char *reason, double now, GError **error)
{
    rw_auto Rw__Allocation *allocation = rw_resize_place(job, ranks, core->cluster, rooms, error);
    if (allocation == NULL || !rw_verdict_resize(job, allocation, core->cluster, error))
        return false;
    Rw__JobEvent__ResizeOffered offered = RW__JOB_EVENT__RESIZE_OFFERED__INIT;
    offered.allocation = allocation;
    offered.reason = (char *)reason;
    rw_core_move(core, job, EVENT(RESIZE_OFFERED, resize_offered, &offered), now);
    return true;
}

void rw_core_confirm_resize(RwCore *core, RwJob *job, double pause_seconds, double now)
{
    Rw__JobEvent__Resized resized = RW__JOB_EVENT__RESIZED__INIT;
    resized.pause_seconds = pause_seconds;
    if (job->record->offer == NULL)
        return;
    job->first_progress = (RwMilestone){0};
    rw_core_move(core, job, EVENT(RESIZED, resized, &resized), now);
}

void rw_core_abandon_resize(RwCore *core, RwJob *job, const char *reason, double now)
{
    Rw__JobEvent__ResizeAbandoned abandoned = RW__JOB_EVENT__RESIZE_ABANDONED__INIT;
    abandoned.reason = (char *)reason;
    if (job->record->offer != NULL)
        rw_core_move(core, job, EVENT(RESIZE_ABANDONED, resize_abandoned, &abandoned), now);
}

void rw_core_progress(RwCore *core, RwJob *job, double done, double now)
{
    if (job->record->state != RW__JOB__STATE__RUNNING || now <= job->progress.time)
        return;
    rw_job_note_progress(job, (RwMilestone){done, now});
    rw_cluster_expect(core->cluster, job, now + rw_job_seconds_left(job, now));
}

void rw_core_ended(RwCore *core, RwJob *job, const Rw__Outcome *outcome, double now)
{
    if (rw_job_has_ended(job->record))
        return;
    rw_company_part(job, core->cluster, now);
    if (outcome->lost && rw_record_survives_loss(job->record)) {
        requeue(core, job, outcome->reason, true, now);
        return;
    }
    rw_auto Rw__Energy *sampled = rw_meter_energy(job);
    Rw__Outcome whole = *outcome;
    whole.energy = outcome->energy ?: sampled;
    rw_core_move(core, job, EVENT(ENDED, ended, &whole), now);
    if (whole.energy != NULL)
        whole.run_seconds *= rw_uncapped_part(whole.energy->lost_seconds, whole.run_seconds);
    if (job->record->state == RW__JOB__STATE__SUCCEEDED && job->record->n_allocations > 0)
        rw_core_learn(core, job, &whole);
}
