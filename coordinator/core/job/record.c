#include "coordinator/core/job/record.h"

#include "common/error.h"
#include "common/resize.h"

static bool can_follow(const Rw__Job *record, const Rw__JobEvent *event)
{
    if (record->request == NULL)
        return event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED &&
               event->submitted->request != NULL;
    switch (event->kind_case) {
    case RW__JOB_EVENT__KIND_ALLOCATED:
        return record->state == RW__JOB__STATE__QUEUED && event->allocated->allocation != NULL;
    case RW__JOB_EVENT__KIND_STARTED:
        return record->state == RW__JOB__STATE__STARTING;
    case RW__JOB_EVENT__KIND_HELD:
    case RW__JOB_EVENT__KIND_RELEASED:
        return !rw_job_has_ended(record);
    case RW__JOB_EVENT__KIND_PRIORITIZED:
        return record->state == RW__JOB__STATE__QUEUED;
    case RW__JOB_EVENT__KIND_RESIZE_OFFERED:
        return record->state == RW__JOB__STATE__RUNNING && record->offer == NULL &&
               event->resize_offered->allocation != NULL;
    case RW__JOB_EVENT__KIND_RESIZED:
    case RW__JOB_EVENT__KIND_RESIZE_ABANDONED:
        return record->offer != NULL;
    case RW__JOB_EVENT__KIND_REQUEUED:
    case RW__JOB_EVENT__KIND_CANCEL_REQUESTED:
    case RW__JOB_EVENT__KIND_ENDED:
        return !rw_job_has_ended(record);
    default:
        return false;
    }
}

static void submit(Rw__Job *record, const Rw__JobEvent *event)
{
    rw_set_string(&record->id, event->job);
    rw_set_string(&record->owner, event->submitted->owner);
    rw_set_string(&record->key, event->submitted->key);
    record->request = rw_message_copy(event->submitted->request);
    record->command = rw_message_copy(event->submitted->command);
    record->submit_time = event->time;
}

static void allocate(Rw__Job *record, const Rw__JobEvent__Allocated *allocated)
{
    RW_APPEND(record, allocations, rw_message_copy(allocated->allocation));
    RW_REPLACE(record->decision, rw_message_copy(allocated->decision));
    rw_set_string(&record->reason, "");
    record->state = RW__JOB__STATE__STARTING;
    record->ranks = allocated->allocation->ranks;
    record->time_limit = allocated->allocation->time_limit;
    record->attempt++;
}

static void hold(Rw__Job *record, const Rw__JobEvent__Held *held)
{
    *(record->state == RW__JOB__STATE__QUEUED ? &record->held : &record->size_held) = true;
    record->held_by_operator = held->by_operator;
}

static void release(Rw__Job *record, double time)
{
    if (record->held)
        record->release_time = time;
    record->held = record->size_held = record->held_by_operator = false;
}

static void prioritize(Rw__Job *record, const Rw__JobEvent__Prioritized *prioritized)
{
    record->request->priority = prioritized->priority;
    if (prioritized->by_operator)
        record->highest_priority = prioritized->priority;
}

static void offer_resize(Rw__Job *record, const Rw__JobEvent__ResizeOffered *offered, double time)
{
    Rw__Resize *resize = RW_NEW(resize);
    resize->from_ranks = record->ranks;
    resize->to_ranks = offered->allocation->ranks;
    resize->offer_time = time;
    rw_set_string(&resize->reason, offered->reason);
    RW_APPEND(record, resizes, resize);
    record->offer = rw_message_copy(offered->allocation);
}

static void confirm_resize(Rw__Job *record, double pause, double time)
{
    Rw__Resize *resize = record->resizes[record->n_resizes - 1];
    resize->end_time = time;
    resize->pause_seconds = pause;
    record->time_limit =
        rw_limit_after_resize(record->time_limit, time - record->start_time, pause,
                              rw_record_allocation(record)->time_limit, record->offer->time_limit);
    record->ranks = record->offer->ranks;
    RW_APPEND(record, allocations, g_steal_pointer(&record->offer));
}

static void abandon_resize(Rw__Job *record, const char *reason, double time)
{
    Rw__Resize *resize = record->resizes[record->n_resizes - 1];
    resize->end_time = time;
    rw_set_string(&resize->refusal, reason);
    rw_message_clear(&record->offer);
}

static void requeue(Rw__Job *record, const char *reason)
{
    while (record->n_allocations > 0)
        rw_message_free(record->allocations[--record->n_allocations]);
    while (record->n_resizes > 0)
        rw_message_free(record->resizes[--record->n_resizes]);
    rw_message_clear(&record->offer);
    rw_message_clear(&record->decision);
    rw_set_string(&record->reason, reason);
    record->state = RW__JOB__STATE__QUEUED;
    record->size_held = record->held_by_operator = false;
    record->ranks = 0;
    record->start_time = 0;
}

Rw__Job__State rw_outcome_state(const Rw__Outcome *outcome)
{
    bool exited = outcome->has_exit_code_case == RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    if (outcome->cancelled)
        return RW__JOB__STATE__CANCELLED;
    return exited && outcome->exit_code == 0 && *outcome->reason == '\0' ? RW__JOB__STATE__SUCCEEDED
                                                                         : RW__JOB__STATE__FAILED;
}

static void end(Rw__Job *record, const Rw__Outcome *outcome, double time)
{
    if (outcome->has_exit_code_case == RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE) {
        record->has_exit_code_case = RW__JOB__HAS_EXIT_CODE_EXIT_CODE;
        record->exit_code = outcome->exit_code;
    }
    if (record->offer != NULL)
        abandon_resize(record, RW_ENDED_FIRST, time);
    record->state = rw_outcome_state(outcome);
    rw_set_string(&record->reason, outcome->reason);
    record->cancelling = false;
    record->cpu_seconds = outcome->cpu_seconds;
    record->energy = rw_message_copy(outcome->energy);
    record->peak_memory = outcome->peak_total_memory;
    record->end_time = time;
}

bool rw_record_apply(Rw__Job *record, const Rw__JobEvent *event, GError **error)
{
    if (!can_follow(record, event))
        return rw_fail(error, RW_ERROR_REFUSED, "event %d cannot follow the state '%s'",
                       event->kind_case, rw_enum_name(&rw__job__state__descriptor, record->state));
    switch (event->kind_case) {
    case RW__JOB_EVENT__KIND_SUBMITTED:
        submit(record, event);
        break;
    case RW__JOB_EVENT__KIND_ALLOCATED:
        allocate(record, event->allocated);
        break;
    case RW__JOB_EVENT__KIND_STARTED:
        record->state = RW__JOB__STATE__RUNNING;
        record->start_time = event->time;
        break;
    case RW__JOB_EVENT__KIND_REQUEUED:
        requeue(record, event->requeued->reason);
        record->requeues += event->requeued->lost;
        break;
    case RW__JOB_EVENT__KIND_CANCEL_REQUESTED:
        record->cancelling = true;
        break;
    case RW__JOB_EVENT__KIND_HELD:
        hold(record, event->held);
        break;
    case RW__JOB_EVENT__KIND_RELEASED:
        release(record, event->time);
        break;
    case RW__JOB_EVENT__KIND_PRIORITIZED:
        prioritize(record, event->prioritized);
        break;
    case RW__JOB_EVENT__KIND_RESIZE_OFFERED:
        offer_resize(record, event->resize_offered, event->time);
        break;
    case RW__JOB_EVENT__KIND_RESIZED:
        confirm_resize(record, event->resized->pause_seconds, event->time);
        break;
    case RW__JOB_EVENT__KIND_RESIZE_ABANDONED:
        abandon_resize(record, event->resize_abandoned->reason, event->time);
        break;
    default:
        end(record, event->ended, event->time);
    }
    return true;
}

const Rw__Allocation *rw_record_allocation(const Rw__Job *record)
{
    return record->n_allocations > 0 ? record->allocations[record->n_allocations - 1] : NULL;
}

const Rw__Allocation *rw_record_holding(const Rw__Job *record)
{
    bool growing = record->offer != NULL && record->offer->ranks > record->ranks;
    return growing ? record->offer : rw_record_allocation(record);
}

int rw_binding_compare(const void *a, const void *b)
{
    return (int)(*(Rw__Binding *const *)a)->rank - (int)(*(Rw__Binding *const *)b)->rank;
}

void rw_allocation_list_bindings(const Rw__Allocation *allocation, size_t *count,
                                 Rw__Binding ***bindings)
{
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        *bindings = g_renew(Rw__Binding *, *bindings, *count + share->n_bindings);
        RW_EACH_FIELD (Rw__Binding, binding, share, bindings)
            (*bindings)[(*count)++] = rw_message_copy(binding);
    }
    if (*count > 0)
        qsort(*bindings, *count, sizeof **bindings, rw_binding_compare);
}

Rw__Job *rw_record_publish(const Rw__Job *record)
{
    Rw__Job shown = *record;
    Rw__Command command;
    Rw__Request request = *record->request;
    request.traffic = NULL;
    shown.request = &request;
    shown.n_allocations = 0;
    shown.offer = NULL;
    if (record->command != NULL) {
        command = *record->command;
        command.n_environment = 0;
        command.n_limits = 0;
        command.script = NULL;
        command.account = NULL;
        shown.command = &command;
    }
    Rw__Job *copy = rw_message_copy(&shown);
    const Rw__Allocation *allocation = rw_record_allocation(record);
    if (allocation != NULL)
        rw_allocation_list_bindings(allocation, &copy->n_placement, &copy->placement);
    return copy;
}
