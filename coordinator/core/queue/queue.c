#include "coordinator/core/queue/queue.h"

#include <math.h>

#include "coordinator/core/queue/queue_internal.h"

static const double PROMOTION_SECONDS = 24 * 3600;
/* A job that has waited this long keeps a reservation, once it gets one. */
static const double PROMISE_SECONDS = 24 * 3600;
enum {
    FEW_STUCK = 256,
    STUCK_REVIEWED_PER_SECOND = 1000,
    WORK_SAMPLES = 8,
};

static void batch_free(gpointer data)
{
    g_free(((RwBatch *)data)->key);
    g_free(data);
}

RwQueue *rw_queue_new(void)
{
    RwQueue *queue = g_new(RwQueue, 1);
    *queue = (RwQueue){g_ptr_array_new(),
                       g_hash_table_new_full(g_str_hash, g_str_equal, NULL, batch_free),
                       g_sequence_new(NULL), .sweep.number = 1};
    return queue;
}

void rw_queue_free(RwQueue *queue)
{
    g_ptr_array_unref(queue->owners);
    g_hash_table_unref(queue->batches);
    g_sequence_free(queue->by_promotion);
    g_free(queue);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static uint64_t seniority(const RwJob *job)
{
    return job->ticket.batch != NULL ? job->ticket.batch->first_serial : job->serial;
}

int rw_queue_compare(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const RwJob *first = a, *second = b;
    return COMPARE(rw_queue_level_of(second), rw_queue_level_of(first))
               ?: COMPARE(rw_queue_counted_work(&first->ticket), rw_queue_counted_work(&second->ticket))
               ?: COMPARE(seniority(first), seniority(second))
               ?: COMPARE(second->ticket.work, first->ticket.work)
               ?: COMPARE(first->serial, second->serial);
}

static double next_promotion(const RwJob *job)
{
    return job->waiting_since + (job->ticket.promotions + 1) * PROMOTION_SECONDS;
}

static int by_promotion(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    return COMPARE(next_promotion(a), next_promotion(b));
}

static RwBatch *join_batch(RwQueue *queue, const RwJob *job)
{
    const char *owner = job->owner->name;
    g_autofree char *key =
        g_strdup_printf("%zu %s%s", strlen(owner), owner, rw_job_request(job)->batch);
    RwBatch *batch = g_hash_table_lookup(queue->batches, key);
    if (batch == NULL) {
        batch = g_new(RwBatch, 1);
        *batch = (RwBatch){g_steal_pointer(&key), .first_work = job->ticket.work,
                           .first_serial = job->serial};
        g_hash_table_insert(queue->batches, batch->key, batch);
    }
    batch->count++;
    batch->work += job->ticket.work;
    return batch;
}

static void leave_batch(RwQueue *queue, const RwTicket *ticket)
{
    ticket->batch->work -= ticket->work;
    if (--ticket->batch->count == 0)
        g_hash_table_remove(queue->batches, ticket->batch->key);
}

static int promotions_at(const RwJob *job, double now)
{
    return (int)(MAX(now - job->waiting_since, 0) / PROMOTION_SECONDS);
}

void rw_queue_add(RwQueue *queue, RwJob *job, double now)
{
    RwTicket *ticket = &job->ticket;
    GSequence *line = job->owner->line;
    uint32_t ranks = rw_job_fewest_ranks(job);
    *ticket = (RwTicket){.promotions = promotions_at(job, now), .cores = rw_job_cores(job, ranks)};
    ticket->work = rw_job_seconds(job, ranks) * (double)ticket->cores;
    if (*rw_job_request(job)->batch != '\0')
        ticket->batch = join_batch(queue, job);

    if (g_sequence_is_empty(line))
        g_ptr_array_add(queue->owners, job->owner);
    ticket->in_line = g_sequence_insert_sorted(line, job, rw_queue_compare, NULL);
    ticket->by_promotion = g_sequence_insert_sorted(queue->by_promotion, job, by_promotion, NULL);
    queue->cores += ticket->cores;
    job->owner->queued_work += ticket->work;
}

void rw_queue_remove(RwQueue *queue, RwJob *job)
{
    RwTicket *ticket = &job->ticket;
    if (!rw_job_is_in_line(job))
        return;
    g_sequence_remove(ticket->in_line);
    g_sequence_remove(ticket->by_promotion);
    if (g_sequence_is_empty(job->owner->line))
        g_ptr_array_remove_fast(queue->owners, job->owner);
    if (ticket->batch != NULL)
        leave_batch(queue, ticket);
    queue->cores -= ticket->cores;
    job->owner->queued_work -= ticket->work;
    *ticket = (RwTicket){0};
    if (queue->promised == job)
        queue->promised = NULL;
}

void rw_queue_update(RwQueue *queue, RwJob *job, double now)
{
    const RwJob *promised = queue->promised;
    rw_queue_remove(queue, job);
    rw_queue_add(queue, job, now);
    queue->promised = promised;
}

void rw_queue_note_reservation(RwQueue *queue, const RwJob *job, double now)
{
    if (now - job->waiting_since >= PROMISE_SECONDS)
        queue->promised = job;
}

void rw_queue_age(RwQueue *queue, double now)
{
    while (!g_sequence_is_empty(queue->by_promotion)) {
        RwJob *job = g_sequence_get(g_sequence_get_begin_iter(queue->by_promotion));
        if (next_promotion(job) > now)
            return;
        job->ticket.promotions++;
        g_sequence_sort_changed(job->ticket.in_line, rw_queue_compare, NULL);
        g_sequence_sort_changed(job->ticket.by_promotion, by_promotion, NULL);
    }
}

void rw_queue_note_stuck(RwQueue *queue, RwJob *job)
{
    job->ticket.stuck_in = queue->sweep.number;
    queue->sweep.stuck++;
}

bool rw_queue_is_stuck(const RwQueue *queue, const RwJob *job)
{
    return job->ticket.stuck_in == queue->sweep.number;
}

void rw_queue_review_stuck(RwQueue *queue, int64_t open_cores, double now)
{
    if (queue->sweep.stuck <= FEW_STUCK || open_cores > queue->sweep.open_cores ||
        fabs(now - queue->sweep.start) * STUCK_REVIEWED_PER_SECOND > queue->sweep.stuck) {
        queue->sweep.number++;
        queue->sweep.stuck = 0;
        queue->sweep.start = now;
    }
    queue->sweep.open_cores = open_cores;
}

static double work_of_first(GSequence *line, int count)
{
    double work = 0;
    for (int i = 0; i < WORK_SAMPLES; i++) {
        int place = (int)((i + 0.5) * count / WORK_SAMPLES);
        work += ((RwJob *)g_sequence_get(g_sequence_get_iter_at_pos(line, place)))->ticket.work;
    }
    return work * count / WORK_SAMPLES;
}

/* A line has its least work first, so a part of its work is more than that part of its jobs. */
RwAhead rw_queue_ahead_of(const RwQueue *queue, const RwJob *job)
{
    int place = g_sequence_iter_get_position(job->ticket.in_line);
    RwAhead ahead = {place, work_of_first(job->owner->line, place)};
    double per_share = (ahead.work + job->ticket.work) / job->owner->share;
    RW_EACH (RwOwner, other, queue->owners) {
        if (other == job->owner || other->queued_work <= 0)
            continue;
        double work = MIN(per_share * other->share, other->queued_work);
        ahead.work += work;
        ahead.jobs += g_sequence_get_length(other->line) * sqrt(work / other->queued_work);
    }
    return ahead;
}

uint32_t rw_queue_length(const RwQueue *queue)
{
    return (uint32_t)g_sequence_get_length(queue->by_promotion);
}

int64_t rw_queue_cores(const RwQueue *queue)
{
    return queue->cores;
}

double rw_queue_portion(const RwQueue *queue, const RwOwner *owner)
{
    double shares = owner->share;
    RW_EACH (RwOwner, other, queue->owners)
        shares += other != owner ? other->share : 0;
    return owner->share / shares;
}
