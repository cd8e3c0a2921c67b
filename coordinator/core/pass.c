#include "coordinator/core/pass.h"

#include "common/error.h"
#include "coordinator/core/explain.h"
#include "coordinator/core/place.h"
#include "coordinator/core/workers.h"

/* A job that has waited this long goes before all that came after it. */
static const double OVERDUE_SECONDS = 24 * 3600;

enum {
    MAX_WEIGHED = 256 /* jobs left waiting, after which a pass stops */
};

typedef struct {
    RwJob *job;
    double area; /* in core-seconds; 0 once overdue */
} Entry;

static int by_turn(gconstpointer a, gconstpointer b)
{
    const Entry *first = a, *second = b;
    if (first->area != second->area)
        return first->area < second->area ? -1 : 1;
    return first->job->serial < second->job->serial ? -1 : 1;
}

static void add_entry(GArray *order, RwJob *job, double now)
{
    const Rw__Request *request = rw_job_request(job);
    uint32_t ranks = request->preferred_ranks;
    Entry entry = {job, rw_job_seconds(job, ranks) * ranks * request->cores_per_rank};
    if (now - job->record->submit_time > OVERDUE_SECONDS)
        entry.area = 0;
    g_array_append_val(order, entry);
}

/* Least work first, which is what shortens the mean turnaround. `extra` may be NULL. */
static GArray *put_in_order(const GPtrArray *queue, RwJob *extra, double now)
{
    GArray *order = g_array_sized_new(FALSE, FALSE, sizeof(Entry), queue->len + 1);
    RW_EACH (RwJob, job, queue)
        add_entry(order, job, now);
    if (extra != NULL)
        add_entry(order, extra, now);
    g_array_sort(order, by_turn);
    return order;
}

/* Sizes the job and, if it must wait, notes why and reserves for it. Fails if no size fits. */
static bool weigh(const RwPass *pass, RwOutlook *outlook, RwJob *job, uint32_t others_queued,
                  RwSizing *sizing)
{
    RwDemand demand = {others_queued, pass->cluster->holders->len, pass->usual_jobs};
    if (!rw_pods_seat_launcher(job, pass->cluster) ||
        !rw_sizing_choose(sizing, job, pass->cluster, outlook, demand))
        return false;
    const Rw__Decision__Option *choice = rw_sizing_choice(sizing);
    if (choice->wait_seconds > 0) {
        const RwJob *first = rw_outlook_reserved_for(outlook);
        job->waiting.ranks = choice->ranks;
        job->waiting.start_time = pass->now + choice->wait_seconds;
        job->waiting.behind = sizing->put_off ? first->serial : 0;
        if (first == NULL)
            rw_outlook_reserve(outlook, job, choice);
    }
    return true;
}

static Rw__Allocation *place(const RwPass *pass, const RwOutlook *outlook, const RwJob *job,
                             const Rw__Decision__Option *choice)
{
    g_autofree uint32_t *rooms = NULL;
    if (choice->wait_seconds == 0) {
        rooms = g_new(uint32_t, pass->cluster->nodes->len);
        rw_outlook_room(outlook, rw_job_request(job), choice->run_seconds, rooms);
    }
    if (rw_job_request(job)->pods != NULL)
        return rw_workers_place(job, choice->ranks, pass->cluster, rooms);
    return rw_place(job, choice->ranks, pass->cluster, rooms);
}

void rw_pass_run(const RwPass *pass, const GPtrArray *queue, RwStartFunc start, void *data)
{
    g_autoptr(GArray) order = put_in_order(queue, NULL, pass->now);
    g_autoptr(RwOutlook) outlook = rw_outlook_new(pass->cluster, pass->now);
    uint32_t waiting = 0;

    for (guint i = 0; i < order->len; i++) {
        RwJob *job = g_array_index(order, Entry, i).job;
        uint32_t others_queued = waiting + (order->len - i - 1);
        RwSizing sizing;
        job->waiting = (RwWaiting){.position = waiting + 1};
        if (waiting >= MAX_WEIGHED || !weigh(pass, outlook, job, others_queued, &sizing) ||
            rw_sizing_choice(&sizing)->wait_seconds > 0) {
            waiting++;
            continue;
        }
        rw_auto Rw__Allocation *allocation = place(pass, outlook, job, rw_sizing_choice(&sizing));
        rw_auto Rw__Decision *decision =
            rw_explain_decision(job, &sizing, allocation, pass->cluster);
        start(job, allocation, decision, data);
        rw_outlook_add(outlook, job);
    }
}

Rw__Plan *rw_pass_plan(const RwPass *pass, const GPtrArray *queue, RwJob *job, GError **error)
{
    g_autoptr(GArray) order = put_in_order(queue, job, pass->now);
    g_autoptr(RwOutlook) outlook = rw_outlook_new(pass->cluster, pass->now);
    RwSizing sizing;

    job->waiting.position = 1;
    for (Entry *ahead = (Entry *)order->data; ahead->job != job; ahead++) {
        RwWaiting kept = ahead->job->waiting;
        if (job->waiting.position++ <= MAX_WEIGHED && rw_outlook_reserved_for(outlook) == NULL)
            weigh(pass, outlook, ahead->job, queue->len, &sizing);
        ahead->job->waiting = kept;
    }
    if (!weigh(pass, outlook, job, queue->len, &sizing)) {
        g_set_error(error, RW_ERROR, RW_ERROR_UNAVAILABLE, "the job needs a node that is offline");
        return NULL;
    }

    const Rw__Decision__Option *choice = rw_sizing_choice(&sizing);
    rw_auto Rw__Allocation *allocation = place(pass, outlook, job, choice);
    Rw__Plan *plan = RW_NEW(plan);
    plan->ranks = choice->ranks;
    plan->wait_seconds = choice->wait_seconds;
    plan->decision = rw_explain_decision(job, &sizing, allocation, pass->cluster);
    rw_allocation_list_bindings(allocation, &plan->n_placement, &plan->placement);
    if (choice->wait_seconds > 0)
        rw_take_string(&plan->reason, rw_explain_wait(job, pass->cluster, pass->now));
    return plan;
}
