#include "coordinator/core/queue/holds.h"

#include "common/units.h"
#include "coordinator/core/queue/holds_internal.h"

RwHolds *rw_holds_new(GHashTable *jobs)
{
    RwHolds *holds = g_new(RwHolds, 1);
    *holds = (RwHolds){jobs, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return holds;
}

void rw_holds_free(RwHolds *holds)
{
    g_hash_table_unref(holds->batches);
    g_hash_table_unref(holds->members);
    g_free(holds);
}

static Batch *ref_batch(RwHolds *holds, const char *owner, const char *name)
{
    if (*name == '\0')
        return NULL;
    g_autofree char *key = g_strdup_printf("%zu:%s%s", strlen(owner), owner, name);
    Batch *batch = g_hash_table_lookup(holds->batches, key);
    if (batch == NULL) {
        batch = g_memdup2(&(Batch){g_steal_pointer(&key)}, sizeof *batch);
        g_hash_table_insert(holds->batches, batch->key, batch);
    }
    batch->references++;
    return batch;
}

static void unref_batch(RwHolds *holds, Batch *batch)
{
    if (batch != NULL && --batch->references == 0)
        g_hash_table_remove(holds->batches, batch->key);
}

static bool has_condition(const RwJob *job)
{
    const Rw__Request *request = rw_job_request(job);
    return job->record->held || request->n_after > 0 || *request->after_batch != '\0' ||
           request->batch_limit > 0;
}

static Member *enrol(RwHolds *holds, RwJob *job)
{
    const Rw__Job *record = job->record;
    Member *member = g_new(Member, 1);
    *member = (Member){job,
                       {member},
                       ref_batch(holds, record->owner, record->request->batch),
                       ref_batch(holds, record->owner, record->request->after_batch)};
    g_hash_table_insert(holds->members, job, member);
    g_queue_push_tail_link(&holds->order, &member->link);
    return member;
}

void rw_holds_add(RwHolds *holds, RwJob *job)
{
    if (*rw_job_request(job)->batch != '\0' || has_condition(job))
        enrol(holds, job);
}

void rw_holds_remove(RwHolds *holds, RwJob *job)
{
    Member *member = g_hash_table_lookup(holds->members, job);
    if (member == NULL)
        return;
    unref_batch(holds, member->batch);
    unref_batch(holds, member->awaited);
    g_queue_unlink(&holds->order, &member->link);
    g_hash_table_remove(holds->members, job);
}

bool rw_holds_keep(RwHolds *holds, RwJob *job)
{
    if (!has_condition(job))
        return false;
    Member *member = g_hash_table_lookup(holds->members, job) ?: enrol(holds, job);
    member->kept = true;
    holds->kept++;
    holds->forecast_expires = 0;
    return true;
}

bool rw_holds_drop(RwHolds *holds, RwJob *job)
{
    Member *member = g_hash_table_lookup(holds->members, job);
    if (member == NULL || !member->kept)
        return false;
    member->kept = false;
    holds->kept--;
    return true;
}

size_t rw_holds_count(const RwHolds *holds)
{
    return holds->kept;
}

static bool has_failed(const RwJob *job)
{
    return rw_job_has_ended(job->record) && job->record->state != RW__JOB__STATE__SUCCEEDED;
}

/* A job that the core no longer has succeeded, or its end would have ended those that waited. */
static const RwJob *find_unsuccessful(const RwHolds *holds, const char *id)
{
    const RwJob *job = g_hash_table_lookup(holds->jobs, id);
    return job != NULL && job->record->state != RW__JOB__STATE__SUCCEEDED ? job : NULL;
}

static const RwJob *find_failure(const RwHolds *holds, const Member *member)
{
    const Rw__Request *request = rw_job_request(member->job);
    for (size_t i = member->passed; i < request->n_after; i++) {
        const RwJob *job = find_unsuccessful(holds, request->after[i]);
        if (job != NULL && has_failed(job))
            return job;
    }
    return member->awaited != NULL ? member->awaited->failed : NULL;
}

static bool may_go(const RwHolds *holds, Member *member)
{
    const Rw__Request *request = rw_job_request(member->job);
    while (member->passed < request->n_after &&
           find_unsuccessful(holds, request->after[member->passed]) == NULL)
        member->passed++;
    member->awaited_left = member->awaited != NULL ? member->awaited->unfinished : 0;
    bool full = member->batch != NULL && request->batch_limit > 0 &&
                member->batch->under_way >= request->batch_limit;
    return !member->job->record->held && member->passed == request->n_after &&
           member->awaited_left == 0 && !full;
}

static void count_under_way(RwHolds *holds)
{
    GHashTableIter each;
    Batch *batch;
    g_hash_table_iter_init(&each, holds->batches);
    while (g_hash_table_iter_next(&each, NULL, (gpointer *)&batch))
        *batch = (Batch){batch->key, batch->references};
    for (const GList *link = holds->order.head; link != NULL; link = link->next) {
        const Member *member = link->data;
        if (member->batch != NULL && !member->kept && !rw_job_has_ended(member->job->record))
            member->batch->under_way++;
    }
}

static void judge(RwHolds *holds, Member *member, const RwJob *failed, RwVerdictFunc verdict,
                  void *data)
{
    if (failed != NULL) {
        g_autofree char *reason = rw_holds_explain_hopeless(failed->record);
        verdict(member->job, reason, data);
    } else if (may_go(holds, member)) {
        rw_holds_drop(holds, member->job);
        if (member->batch != NULL)
            member->batch->under_way++;
        verdict(member->job, NULL, data);
    }
}

void rw_holds_review(RwHolds *holds, bool any_failed, RwVerdictFunc verdict, void *data)
{
    holds->forecast_expires = 0;
    if (holds->kept == 0)
        return;
    count_under_way(holds);
    for (const GList *link = holds->order.head; link != NULL; link = link->next) {
        Member *member = link->data;
        if (member->kept)
            judge(holds, member, any_failed ? find_failure(holds, member) : NULL, verdict, data);
        if (member->batch == NULL)
            continue;
        member->batch->unfinished += !rw_job_has_ended(member->job->record);
        if (member->batch->failed == NULL && has_failed(member->job))
            member->batch->failed = member->job;
    }
}

static char *explain_after(const RwHolds *holds, const Member *member)
{
    const Rw__Request *request = rw_job_request(member->job);
    const char *first = request->after[member->passed];
    guint more = 0;
    for (size_t i = member->passed + 1; i < request->n_after; i++)
        more += find_unsuccessful(holds, request->after[i]) != NULL;
    return more > 0 ? g_strdup_printf("needs job %s and %u more to succeed first", first, more)
                    : g_strdup_printf("needs job %s to succeed first", first);
}

static char *explain_condition(const RwHolds *holds, const Member *member)
{
    const Rw__Request *request = rw_job_request(member->job);
    if (member->job->record->held)
        return g_strdup_printf("is held until %s releases it",
                               member->job->record->held_by_operator ? "an operator" : "somebody");
    if (member->passed < request->n_after)
        return explain_after(holds, member);
    if (member->awaited_left > 0)
        return g_strdup_printf("needs %u job%s of batch %s to succeed first", member->awaited_left,
                               rw_plural(member->awaited_left), request->after_batch);
    if (request->batch_limit == 0)
        return NULL;
    return g_strdup_printf("needs its turn: batch %s runs at most %u job%s at once", request->batch,
                           request->batch_limit, rw_plural(request->batch_limit));
}

char *rw_holds_explain(const RwHolds *holds, const RwJob *job, double now)
{
    const Member *member = g_hash_table_lookup(holds->members, job);
    g_autofree char *condition = member && member->kept ? explain_condition(holds, member) : NULL;
    if (condition == NULL || job->waiting.start_time == 0)
        return g_steal_pointer(&condition);
    return g_strdup_printf("%s; expected to start in about %s or more%s", condition,
                           rw_duration_text(job->waiting.start_time - now).text,
                           member->guessed ? ", a guess, as a job has no time limit or earlier run"
                                           : "");
}

char *rw_holds_explain_hopeless(const Rw__Job *awaited)
{
    return g_strdup_printf("never started: it needed job %s to succeed, which %s", awaited->id,
                           awaited->state == RW__JOB__STATE__FAILED ? "failed" : "was cancelled");
}
