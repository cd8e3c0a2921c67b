/* What queue.c and queue_turns.c share. */
#pragma once
#include "coordinator/core/queue/queue.h"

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

static inline int rw_queue_level_of(const RwJob *job)
{
    return rw_job_request(job)->priority + job->ticket.promotions;
}

static inline double rw_queue_counted_work(const RwTicket *ticket)
{
    if (ticket->promotions > 0)
        return 0;
    return ticket->batch != NULL ? ticket->batch->first_work : ticket->work;
}

/* The order of the jobs in a line, as a GCompareDataFunc. */
int rw_queue_compare(gconstpointer a, gconstpointer b, gpointer data);
