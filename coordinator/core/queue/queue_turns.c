/* Walks the owners' lines, and gives each turn to the owner with the strongest claim. */
#include <math.h>

#include "coordinator/core/queue/queue_internal.h"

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
    double work = rw_queue_level_of(job) > 0 ? 0 : rw_queue_counted_work(&job->ticket);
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
    return a->claim != b->claim ? a->claim < b->claim
                                : rw_queue_compare(a->next, b->next, NULL) < 0;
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
           rw_queue_level_of(job) == rw_queue_level_of(first) && turn->count < RW_MAX_TURN;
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
         rw_queue_level_of(next) == rw_queue_level_of(job);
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
