#include "coordinator/kube/attempt.h"

#include <math.h>

#include "common/units.h"
#include "coordinator/engine/submit.h"
#include "coordinator/kube/seats.h"

enum {
    /* kube-scheduler may not yet know of a pod that has just ended. */
    REFUSAL_SECONDS = 2,
    FIRST_SHUN_SECONDS = 3,
    LONGEST_SHUN_SECONDS = 600,
    EXPLAIN_SECONDS = 2,
    EXPLAINS_PER_SECOND = 10,
    MAX_MAP_BYTES = 8192,
};

static uint32_t count_threads(const RwWork *work, const RwShape *shape)
{
    return rw_stock_threads(work->desk->stock, shape->worker ?: shape->launcher);
}

static void follow(RwWork *work, RwInterest **interest, const Rw__Pods__Kind *kind, RwRules rules)
{
    RwInterest *old = *interest;
    *interest = kind != NULL ? rw_stock_follow(work->desk->stock, kind, &rules) : NULL;
    g_clear_pointer(&old, rw_interest_release);
    json_decref(rules.pods);
}

void rw_attempt_follow_workers(RwWork *work, const RwShape *shape)
{
    follow(work, &work->workers, rw_job_request(work->job)->pods->worker,
           rw_shape_worker_rules(shape));
}

/* A key is "ID/DIGEST/TIME": an MPIJob makes a new job when it is changed or resumed. */
static char *start_of_key(const RwWork *work, const Rw__Request *request)
{
    g_autoptr(GBytes) bytes = rw_message_pack(request);
    g_autofree char *digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    return g_strdup_printf("%s/%.12s/", work->id, digest);
}

static void await_pass(RwWork *work)
{
    work->weighed = false;
    work->explain_time = 0;
    g_queue_push_tail(&work->desk->unweighed, work);
    rw_engine_touch(work->desk->engine);
}

static void add_arguments(Rw__Command *command, json_t *words)
{
    RW_EACH_JSON (word, words)
        RW_APPEND(command, arguments, rw_bytes_from_string(json_string_value(word) ?: ""));
}

static Rw__JobEvent__Submitted *make_submission(const RwWork *work, const RwShape *shape,
                                                const Rw__Request *request)
{
    const json_t *main =
        rw_pod_main(work->spec != NULL ? RW_AT(work->spec->launcher, "template") : shape->worker);
    g_autofree char *start = start_of_key(work, request);
    Rw__JobEvent__Submitted *submitted = RW_NEW(job_event__submitted);
    rw_set_string(&submitted->owner, work->space);
    rw_set_printf(&submitted->key, "%s%" G_GINT64_FORMAT, start, g_get_real_time());
    submitted->request = rw_message_copy(request);
    submitted->command = RW_NEW(command);
    add_arguments(submitted->command, RW_AT(main, "command"));
    add_arguments(submitted->command, RW_AT(main, "args"));
    return submitted;
}

bool rw_attempt_queue(RwWork *work, const RwShape *shape, const Rw__Request *options,
                      GError **error)
{
    rw_auto Rw__Request *request =
        rw_shape_request(shape, options, count_threads(work, shape) ?: 1);
    g_autofree char *start = start_of_key(work, request);
    follow(work, &work->workers, request->pods->worker, rw_shape_worker_rules(shape));
    follow(work, &work->launcher, request->pods->launcher, rw_shape_launcher_rules(shape));
    if (work->job != NULL && g_str_has_prefix(work->job->record->key, start)) {
        if (!work->weighed)
            await_pass(work);
        return true;
    }
    rw_attempt_drop(work, "its pods have changed, and it waits again as a new job");
    rw_auto Rw__JobEvent__Submitted *submission = make_submission(work, shape, request);
    work->job = rw_engine_submit(work->desk->engine, submission, error);
    if (work->job != NULL)
        await_pass(work);
    return work->job != NULL;
}

static double start_time_of(const json_t *pod)
{
    return rw_json_to_time(RW_AT(pod, "status", "startTime"));
}

void rw_attempt_adopt(RwWork *work, const RwShape *shape, const Rw__Request *options,
                      const GPtrArray *pods)
{
    rw_auto Rw__Request *request = rw_shape_request(shape, options, 1);
    rw_auto Rw__Allocation *allocation =
        rw_seats_recover(pods, request, work->desk->seal_key, work->id);
    if (allocation == NULL)
        return;
    double made = rw_json_to_time(RW_AT(pods->pdata[0], "metadata", "creationTimestamp"));
    while (request->n_after > 0) /* those IDs are lost too */
        g_free(request->after[--request->n_after]);
    rw_auto Rw__JobEvent__Submitted *submission = make_submission(work, shape, request);
    work->job = work->job ?: rw_core_submit(work->desk->core, submission, made, NULL);
    if (work->job == NULL)
        return;
    rw_engine_touch(work->desk->engine);
    rw_core_adopt(work->desk->core, work->job, allocation, made);
    g_message("adopted %s/%s as job %s", work->space, work->name, work->job->record->id);
    if (start_time_of(pods->pdata[0]) > 0)
        rw_attempt_start(work, start_time_of(pods->pdata[0]));
}

char *rw_attempt_check_quota(RwWork *work, const RwShape *shape)
{
    RwSizes *sizes = &work->job->sizes;
    g_autoptr(GPtrArray) quotas = rw_mirror_quotas(work->desk->mirror, work->space);
    uint32_t threads = quotas->len > 0 ? count_threads(work, shape) : 1;
    char *reason = NULL;
    sizes->max = rw_job_request(work->job)->max_ranks;
    uint32_t most =
        rw_shape_quota(shape, quotas, threads ?: 1, rw_sizes_ceiling(sizes, 1), &reason);
    if (reason == NULL)
        sizes->max = MIN(sizes->max, most);
    return reason;
}

void rw_attempt_obstruct(RwWork *work, const char *obstacle)
{
    if (g_strcmp0(work->job->obstacle, obstacle) == 0)
        return;
    g_free(work->job->obstacle);
    work->job->obstacle = g_strdup(obstacle);
    work->job->ticket.stuck_in = 0;
    await_pass(work);
}

/* The sentence holds an estimate that keeps changing, and each change is a write. So it is said
 * less often in a long queue, and after a long wait. */
char *rw_attempt_explain_wait(RwWork *work)
{
    RwCore *core = work->desk->core;
    double pause = MAX(EXPLAIN_SECONDS, (double)rw_core_count(core) / EXPLAINS_PER_SECOND);
    pause = MAX(pause, MIN((rw_now() - work->job->record->submit_time) / 10, 30));
    if (!work->weighed ||
        (work->explain_time > 0 && !rw_work_has_waited(work, &work->explain_time, pause)))
        return NULL;
    work->explain_time = rw_now();
    rw_work_wake(work, pause);
    rw_auto Rw__Job *shown = rw_core_describe(core, work->job, rw_now());
    return g_strdup_printf("Job %s waits: %s.", shown->id, shown->reason);
}

char *rw_attempt_explain_place(const RwWork *work)
{
    const Rw__Job *record = work->job->record;
    g_autoptr(GArray) seats = rw_seats_list(work->job);
    GString *text = g_string_new(NULL);
    if (record->decision != NULL)
        g_string_printf(text, "Job %s has %s.\nPlace: %s.", record->id, record->decision->why_size,
                        record->decision->why_place);
    else
        g_string_printf(text, "Job %s has %u rank%s, as it was found.", record->id, record->ranks,
                        rw_plural(record->ranks));
    guint shown = 0;
    for (; shown < seats->len && text->len < MAX_MAP_BYTES; shown++)
        rw_seat_describe(&g_array_index(seats, RwSeat, shown), g_string_append_c(text, '\n'));
    if (shown < seats->len)
        g_string_append_printf(text, "\nFor the rest: kubectl rankwise show %s", record->id);
    return g_string_free(text, FALSE);
}

static void take_refusal(RwWork *work, const json_t *pod)
{
    RwInterest *interest =
        rw_pod_is_launcher(pod) ? work->launcher ?: work->workers : work->workers;
    double seconds = MIN(FIRST_SHUN_SECONDS * exp2(work->strikes), LONGEST_SHUN_SECONDS);
    g_autofree char *message = g_strdup_printf("pod %s was refused on %s: %s", RW_NAME_OF(pod),
                                               rw_pod_node(pod), rw_pod_refusal(pod));
    if (interest != NULL)
        rw_interest_shun(interest, rw_pod_node(pod), rw_now() + seconds);
    rw_work_stumble(work, "FailedScheduling", message);
}

void rw_attempt_check_refusals(RwWork *work, const GPtrArray *pods)
{
    bool any = false;
    RW_EACH (json_t, pod, pods) {
        if (rw_pod_refusal(pod) == NULL || rw_object_is_dying(pod))
            continue;
        any = true;
        if (!rw_pod_is_live(pod) || rw_work_has_waited(work, &work->refusal_time, REFUSAL_SECONDS))
            take_refusal(work, pod);
    }
    if (!any || work->leaving)
        work->refusal_time = 0;
}

void rw_attempt_check_limits(RwWork *work)
{
    const Rw__Job *record = work->job->record;
    double start = record->start_time;
    if (record->cancelling)
        rw_work_condemn(work, "MPIJobCancelled", "cancelled");
    else if (start > 0 && record->time_limit > 0 &&
             rw_work_has_waited(work, &start, record->time_limit + work->job->power.grace_seconds))
        rw_work_condemn(work, "DeadlineExceeded", "it reached its time limit of %s",
                        rw_duration_text(record->time_limit).text);
}

void rw_attempt_start(RwWork *work, double time)
{
    if (work->job->record->state != RW__JOB__STATE__STARTING)
        return;
    rw_core_started(work->desk->core, work->job, time);
    rw_work_forgive(work);
    rw_engine_touch(work->desk->engine);
}

/* A pod on a lost node would hold the job's cores on all its others. It is still counted there. */
bool rw_attempt_is_over(const RwWork *work, const GPtrArray *pods)
{
    RW_EACH (json_t, pod, pods) {
        const char *node = RW_TEXT_AT(pod, "spec", "nodeName");
        if (rw_pod_is_live(pod) && !rw_pod_is_gated(pod) &&
            (*node == '\0' || rw_node_object_is_ready(
                                  rw_mirror_get(work->desk->mirror, RW_MIRROR_NODES, NULL, node))))
            return false;
    }
    return work->calls == 0;
}

static void give_back(RwWork *work)
{
    if (rw_work_holds_cores(work))
        rw_stock_notice_job(work->desk->stock, work->job);
    work->leaving = work->lost = false;
    work->explain_time = work->refusal_time = work->launcher_time = 0;
    rw_engine_touch(work->desk->engine);
}

void rw_attempt_requeue(RwWork *work)
{
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.reason = work->trouble.message ?: "";
    outcome.lost = work->lost;
    give_back(work);
    if (outcome.lost)
        rw_core_ended(work->desk->core, work->job, &outcome, rw_now());
    else
        rw_core_requeue(work->desk->core, work->job, outcome.reason, rw_now());
    json_decref(g_steal_pointer(&work->ended_launcher));
    json_decref(g_steal_pointer(&work->last_words));
    rw_attempt_obstruct(work, "its pods have just been taken back");
    json_object_clear(work->kept);
    rw_work_touch(work);
}

void rw_attempt_end(RwWork *work, const Rw__Outcome *outcome)
{
    give_back(work);
    rw_core_ended(work->desk->core, g_steal_pointer(&work->job), outcome, rw_now());
}

void rw_attempt_drop(RwWork *work, const char *reason)
{
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.cancelled = true;
    outcome.reason = (char *)reason;
    if (work->job != NULL)
        rw_attempt_end(work, &outcome);
}
