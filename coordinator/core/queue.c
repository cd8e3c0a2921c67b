#include "coordinator/core/queue.h"

#include <math.h>

static const double PROMOTION_SECONDS = 24 * 3600;
/* A job that has waited this long keeps a reservation, once it gets one. */
static const double PROMISE_SECONDS = 24 * 3600;
/* What a core-second that an owner has had weighs against one that it asks for. */
static const double USAGE_WEIGHT = 0.1;
/* While a line is longer than this, everyone's usage counts for more, by the root of its length and
 * up to a factor. */
static const double LONG_LINE = 16, MOST_CROWDING = 8;
/* A job's claim is twice as strong after this wait, and goes on to grow with its fourth power. */
static const double AGING_SECONDS = 12 * 3600;

/* Between owners, each level of priority up to this is worth a factor of 2, and less in a long
 * line. Anyone may ask for any priority, so it must not be a way to shut others out. */
enum {
    PRIORITY_BETWEEN_OWNERS = 3
};

enum {
    FEW_STUCK = 256,
    STUCK_REVIEWED_PER_SECOND = 1000,
    WORK_SAMPLES = 8,
};

/* The queued jobs of one owner that share a batch name. */
struct RwBatch {
    char *key;
    uint32_t count;
    double work;
    /* Of the first to come: they fix the batch's place in the line. */
    double first_work;
    uint64_t first_serial;
};

struct RwQueue {
    GPtrArray *owners;   /* of RwOwner: those with a job in line */
    GHashTable *batches; /* key -> RwBatch */
    GSequence *by_promotion;
    const RwJob *promised;
    int64_t cores;

    struct {
        uint64_t number;
        uint32_t stuck;
        int64_t open_cores;
        double start;
    } sweep;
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

static int level_of(const RwJob *job)
{
    return rw_job_request(job)->priority + job->ticket.promotions;
}

static double counted_work(const RwTicket *ticket)
{
    if (ticket->promotions > 0)
        return 0;
    return ticket->batch != NULL ? ticket->batch->first_work : ticket->work;
}

static uint64_t seniority(const RwJob *job)
{
    return job->ticket.batch != NULL ? job->ticket.batch->first_serial : job->serial;
}

static int by_turn(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const RwJob *first = a, *second = b;
    return COMPARE(level_of(second), level_of(first))
               ?: COMPARE(counted_work(&first->ticket), counted_work(&second->ticket))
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
    ticket->in_line = g_sequence_insert_sorted(line, job, by_turn, NULL);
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
        g_sequence_sort_changed(job->ticket.in_line, by_turn, NULL);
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

/* How far the walk has come in one owner's line. */
typedef struct {
    RwJob *next; /* NULL at the end */
    double usage;
    double crowding; /* how much the length of the line weakens age and priority */
    double claim;    /* of `next` to the turn: the least wins */
} Cursor;

struct RwTurns {
    double now;
    double usage_weight;
    const RwJob *promised;
    uint64_t sweep; /* whose stuck jobs are left out; UINT64_MAX for none */
    Cursor *last;
    size_t count;
    Cursor cursors[];
};

/* The longer the line, the less it helps: all of a flood is old after a while. */
static double aging(const Cursor *cursor, double now)
{
    double age = (now - cursor->next->waiting_since) / AGING_SECONDS;
    double scope = MOST_CROWDING / cursor->crowding;
    return MIN(1 + age * age * age * age, scope * scope * scope);
}

static void update_claim(const RwTurns *turns, Cursor *cursor)
{
    const RwJob *job = cursor->next;
    if (job == NULL)
        return;
    int priority =
        CLAMP(rw_job_request(job)->priority, -PRIORITY_BETWEEN_OWNERS, PRIORITY_BETWEEN_OWNERS);
    double work = level_of(job) > 0 ? 0 : counted_work(&job->ticket);
    cursor->claim = (turns->usage_weight * cursor->usage + work) / job->owner->share /
                    aging(cursor, turns->now);
    if (priority != 0)
        cursor->claim *= exp2(-priority / cursor->crowding);
    if (job == turns->promised)
        cursor->claim = -1;
}

static RwJob *job_from(const RwTurns *turns, GSequenceIter *place)
{
    for (; !g_sequence_iter_is_end(place); place = g_sequence_iter_next(place))
        if (((RwJob *)g_sequence_get(place))->ticket.stuck_in != turns->sweep)
            return g_sequence_get(place);
    return NULL;
}

static double crowding_of(double length)
{
    return CLAMP(sqrt(length), 1, MOST_CROWDING);
}

static RwTurns *turns_new(const RwQueue *queue, uint64_t sweep, double now)
{
    RwTurns *turns = g_malloc0(sizeof(RwTurns) + queue->owners->len * sizeof(Cursor));
    int longest = 0;
    turns->now = now;
    turns->sweep = sweep;
    turns->promised = queue->promised;
    RW_EACH (RwOwner, owner, queue->owners) {
        Cursor *cursor = &turns->cursors[turns->count++];
        cursor->next = job_from(turns, g_sequence_get_begin_iter(owner->line));
        cursor->usage = rw_owner_usage(owner, now);
        cursor->crowding = crowding_of(g_sequence_get_length(owner->line));
        longest = MAX(longest, g_sequence_get_length(owner->line));
    }
    turns->usage_weight = USAGE_WEIGHT * crowding_of(longest / LONG_LINE);
    for (size_t i = 0; i < turns->count; i++)
        update_claim(turns, &turns->cursors[i]);
    return turns;
}

RwTurns *rw_turns_new(const RwQueue *queue, double now)
{
    return turns_new(queue, UINT64_MAX, now);
}

RwTurns *rw_turns_new_unstuck(const RwQueue *queue, double now)
{
    return turns_new(queue, queue->sweep.number, now);
}

void rw_turns_free(RwTurns *turns)
{
    g_free(turns);
}

static bool goes_before(const Cursor *a, const Cursor *b)
{
    return a->claim != b->claim ? a->claim < b->claim : by_turn(a->next, b->next, NULL) < 0;
}

static Cursor *strongest(RwTurns *turns)
{
    Cursor *best = NULL;
    for (Cursor *cursor = turns->cursors; cursor < turns->cursors + turns->count; cursor++)
        if (cursor->next != NULL && (best == NULL || goes_before(cursor, best)))
            best = cursor;
    return best;
}

static RwJob *job_after(const RwTurns *turns, const RwJob *job)
{
    return job_from(turns, g_sequence_iter_next(job->ticket.in_line));
}

static bool joins(const RwTurn *turn, const RwJob *job)
{
    const RwJob *first = turn->jobs[0];
    return job != NULL && job->ticket.batch != NULL && job->ticket.batch == first->ticket.batch &&
           level_of(job) == level_of(first) && turn->count < RW_MAX_TURN;
}

bool rw_turns_next(RwTurns *turns, RwTurn *turn)
{
    Cursor *cursor = turns->last = strongest(turns);
    if (cursor == NULL)
        return false;
    const RwTicket *first = &cursor->next->ticket;
    turn->count = 0;
    turn->other_work = first->batch != NULL ? first->batch->work : first->work;
    do {
        turn->jobs[turn->count++] = cursor->next;
        turn->other_work -= cursor->next->ticket.work;
        cursor->next = job_after(turns, cursor->next);
    } while (turn->jobs[0] != turns->promised && joins(turn, cursor->next));
    update_claim(turns, cursor);
    return true;
}

size_t rw_turns_peek(const RwTurns *turns, const RwJob *job, RwJob **jobs, size_t most)
{
    size_t count = 0;
    for (RwJob *next = turns->last->next;
         count < most && next != NULL && next->ticket.batch == NULL &&
         level_of(next) == level_of(job);
         next = job_after(turns, next))
        jobs[count++] = next;
    return count;
}

void rw_turns_forget(RwTurns *turns, const RwJob *job)
{
    if (turns->last->next == job)
        turns->last->next = job_after(turns, job);
}

void rw_turns_charge(RwTurns *turns, double core_seconds)
{
    turns->last->usage += core_seconds;
    update_claim(turns, turns->last);
}

void rw_turns_skip_owner(RwTurns *turns)
{
    turns->last->next = NULL;
}
