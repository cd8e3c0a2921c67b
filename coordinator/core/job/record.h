/* A job's record is the sum of its events. Live operation, restart and history all add them here.
 */
#pragma once
#include "common/message.h"

/* Start from RW_NEW(job). Refuses, changing nothing, an event that cannot follow those before. */
bool rw_record_apply(Rw__Job *record, const Rw__JobEvent *event, GError **error);

/* The state that a job ends in. */
Rw__Job__State rw_outcome_state(const Rw__Outcome *outcome);

/* Whether it is to wait again, rather than fail, if it loses a node now. */
static inline bool rw_record_survives_loss(const Rw__Job *record)
{
    return record->requeues < record->request->requeues && !record->cancelling;
}

static inline bool rw_resize_was_carried_out(const Rw__Resize *resize)
{
    return resize->end_time > 0 && *resize->refusal == '\0';
}

/* The newest allocation, kept after the job ends. NULL while it is queued. */
const Rw__Allocation *rw_record_allocation(const Rw__Job *record);
/* The same, or while the job is being grown, the offer. */
const Rw__Allocation *rw_record_holding(const Rw__Job *record);

/* A copy that is fit for a reply: with its placement, and without its environment. */
Rw__Job *rw_record_publish(const Rw__Job *record);

/* Orders an array of pointers to bindings by rank, for qsort. */
int rw_binding_compare(const void *a, const void *b);

/* Fills a `placement` field with copies of the allocation's bindings, by rank. */
void rw_allocation_list_bindings(const Rw__Allocation *allocation, size_t *count,
                                 Rw__Binding ***bindings);
