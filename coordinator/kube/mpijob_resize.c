/* Resizes a running MPIJob, through the steward of common/steward.h. By restart, all of its pods
 * are made anew. In memory they stay, and their CPU requests change.
 *
 * Each step can be worked out again from the job's record, its objects and the steward's log. */
#include <math.h>

#include "common/handshake.h"
#include "common/resize.h"
#include "common/steward.h"
#include "common/units.h"
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/mpijob.h"
#include "coordinator/kube/status.h"
#include "coordinator/kube/writes.h"

#define SAVED_REASON "MPIJobSaved"

static const double ANSWER_POLL_SECONDS = 0.2, PROGRESS_POLL_SECONDS = 15;
/* For a kubelet to resize a pod, or a steward to be heard from. */
static const double PATIENCE_SECONDS = 60;

static bool is_in_memory(const RwWork *work)
{
    return rw_job_request(work->job)->resizable == RW__REQUEST__RESIZABLE__MEMORY;
}

static bool has_heard(const RwWork *work, const char *state)
{
    return g_str_equal(work->resizing.state, state);
}

static const json_t *find_worker(const RwWork *work, uint32_t index)
{
    g_autofree char *name = rw_render_worker_name(work->spec, index);
    const json_t *pod = rw_mirror_get(work->desk->mirror, RW_MIRROR_PODS, work->space, name);
    return rw_pod_is(pod, "Running") && !rw_object_is_dying(pod) ? pod : NULL;
}

static const char *posted_offer(const RwWork *work)
{
    return RW_NOTE_OF(find_worker(work, 0), RW_OFFER_ANNOTATION);
}

static uint64_t posted_id(const RwWork *work)
{
    return g_ascii_strtoull(posted_offer(work), NULL, 10);
}

/* Of the offer that is open, or else of the latest that the steward was sent; or 0. */
static uint64_t latest_id(const RwWork *work)
{
    const Rw__Job *record = work->job->record;
    return record->offer != NULL
               ? (uint64_t)(record->resizes[record->n_resizes - 1]->offer_time * 1000)
               : posted_id(work);
}

/* The line is the user's to forge, to no effect but on their own job. */
static void take_news(RwWork *work, const char *line)
{
    g_auto(GStrv) words = g_strsplit_set(line, " ,\n", 9);
    if (g_strv_length(words) < 9)
        return;
    double progress = g_ascii_strtod(words[0], NULL);
    work->resizing.silent_time = 0;
    if (progress > 0 && progress <= 1 && progress != work->job->progress.done)
        rw_core_progress(work->desk->core, work->job, progress, rw_now());
    if (g_ascii_strtoull(words[3], NULL, 10) != work->resizing.id)
        return;
    double longest = rw_now() - (double)work->resizing.id / 1000;
    g_strlcpy(work->resizing.state, words[4], sizeof work->resizing.state);
    work->resizing.pause = fmin(fmax(g_ascii_strtod(words[7], NULL), 0), longest);
}

static void on_log(GBytes *text, const GError *error G_GNUC_UNUSED, void *data)
{
    RwWork *work = data;
    size_t size = 0;
    const char *bytes = text != NULL ? g_bytes_get_data(text, &size) : NULL;
    g_autofree char *log = g_strndup(bytes ?: "", size);
    const char *line = g_strrstr(log, RW_STEWARD_MARK);
    work->calls--;
    work->resizing.reading = false;
    if (line != NULL && rw_work_holds_cores(work))
        take_news(work, line + strlen(RW_STEWARD_MARK));
    rw_work_touch(work);
}

static void listen_to_steward(RwWork *work, double seconds)
{
    const json_t *pod = find_worker(work, 0);
    if (pod == NULL || work->resizing.reading ||
        !rw_work_has_waited(work, &work->resizing.read_time, seconds))
        return;
    g_autofree char *object = rw_kube_path(RW_PODS, work->space, RW_NAME_OF(pod));
    g_autofree char *path = g_strdup_printf("%s/log?container=%s&tailLines=50&limitBytes=65536",
                                            object, RW_TEXT_AT(rw_pod_main(pod), "name"));
    work->calls++;
    work->resizing.reading = true;
    work->resizing.read_time = rw_now();
    rw_kube_read(work->desk->kube, path, on_log, work);
}

/* With `refusal` NULL the job has its new size. */
static void conclude(RwVisit *visit, const char *refusal)
{
    RwWork *work = visit->work;
    const Rw__Resize *resize = work->job->record->resizes[work->job->record->n_resizes - 1];
    g_autofree char *message = g_strdup_printf("From %u to %u ranks: %s.", resize->from_ranks,
                                               resize->to_ranks, refusal ?: resize->reason);
    rw_desk_tell(work->desk, visit->mpijob, "MPIJob", refusal != NULL,
                 refusal != NULL ? "NotResized" : "Resized", message);
    rw_stock_notice_job(work->desk->stock, work->job);
    if (refusal != NULL)
        rw_core_abandon_resize(work->desk->core, work->job, refusal, rw_now());
    else
        rw_core_confirm_resize(work->desk->core, work->job, work->resizing.pause, rw_now());
    rw_engine_touch(work->desk->engine);
}

static void post_offer(RwVisit *visit, double deadline)
{
    const json_t *pod = find_worker(visit->work, 0);
    g_autofree char *offer = rw_render_offer(&visit->render, visit->work->resizing.id, deadline);
    g_autoptr(json_t) patch = json_object();
    rw_object_mark(patch, "annotations", RW_OFFER_ANNOTATION, offer);
    if (pod != NULL && !g_str_equal(RW_NOTE_OF(pod, RW_OFFER_ANNOTATION), offer))
        rw_work_patch(visit->work, RW_PODS, pod, patch);
}

static char *explain_no_answer(const RwWork *work)
{
    return g_strdup_printf(RW_NO_ANSWER,
                           rw_duration_text(rw_resize_deadline(rw_job_request(work->job))).text);
}

static int64_t cpu_of(const json_t *container)
{
    return rw_amount_parse("cpu", RW_AT(container, "resources", "requests", "cpu"));
}

/* Has each worker request the threads of its seat. Returns whether every kubelet has agreed. */
static bool request_cpus(RwWork *work, const Rw__Allocation *allocation)
{
    g_autoptr(GArray) seats = rw_seats_in(work->job, allocation);
    bool settled = true;
    for (guint i = 0; i < seats->len; i++) {
        const json_t *pod = find_worker(work, i);
        int64_t cpu = 1000 * rw_seat_threads(&g_array_index(seats, RwSeat, i));
        settled &= cpu_of(rw_pod_main(pod)) == cpu && cpu_of(rw_pod_main_status(pod)) == cpu;
        if (pod != NULL && cpu_of(rw_pod_main(pod)) != cpu)
            rw_work_resize_pod(work, pod, cpu);
    }
    return settled;
}

/* Cores return once the requests have, or kube-scheduler would refuse the next job's pods. */
static void settle_and_conclude(RwVisit *visit, const char *refusal)
{
    RwWork *work = visit->work;
    const Rw__Job *record = work->job->record;
    if (request_cpus(work, refusal != NULL ? rw_record_allocation(record) : record->offer) ||
        rw_work_has_waited(work, &work->resizing.settle_time, PATIENCE_SECONDS))
        conclude(visit, refusal);
}

static void move_ranks(RwVisit *visit)
{
    RwWork *work = visit->work;
    g_autofree char *no_answer = explain_no_answer(work);
    if (has_heard(work, RW_HANDSHAKE_MOVED))
        settle_and_conclude(visit, NULL);
    else if (has_heard(work, RW_HANDSHAKE_FAILED))
        settle_and_conclude(visit, RW_DISAGREED);
    else if (has_heard(work, RW_STEWARD_UNANSWERED))
        settle_and_conclude(visit, no_answer);
    else if (posted_id(work) == work->resizing.id)
        return;
    else if (rw_work_has_waited(work, &work->resizing.start_time, PATIENCE_SECONDS))
        settle_and_conclude(visit, "Kubernetes did not resize its pods");
    else if (request_cpus(work, rw_job_allocation(work->job)))
        post_offer(visit, rw_resize_deadline(rw_job_request(work->job)));
}

/* For a launcher that starts over, and for a coordinator that has lost its database. */
static void update_notes(RwVisit *visit)
{
    RW_EACH (json_t, pod, visit->pods) {
        g_autoptr(json_t) patch = rw_render_new_notes(&visit->render, pod);
        if (patch != NULL && rw_pod_is_live(pod))
            rw_work_patch(visit->work, RW_PODS, pod, patch);
    }
}

/* An adopted job may have been in the middle of one. Its nodes may take a moment to join, and
 * the hold keeps the scheduler from making an offer of its own first. */
static void reopen_offer(RwWork *work)
{
    uint32_t ranks = (uint32_t)g_ascii_strtoull(strchrnul(posted_offer(work), ' '), NULL, 10);
    double time = ((double)posted_id(work) + 0.5) / 1000;
    if (ranks == 0 || ranks == work->job->record->ranks || has_heard(work, RW_HANDSHAKE_FAILED) ||
        has_heard(work, RW_STEWARD_UNANSWERED))
        return;
    rw_core_hold(work->desk->core, work->job, true, rw_now());
    if (rw_core_offer_resize(work->desk->core, work->job, ranks, NULL, "found under way", time,
                             NULL))
        rw_engine_touch(work->desk->engine);
    else
        rw_work_wake(work, 1);
}

static void resize_in_memory(RwVisit *visit)
{
    const Rw__Job *record = visit->work->job->record;
    if (record->offer != NULL)
        move_ranks(visit);
    else if (record->n_resizes > 0)
        update_notes(visit);
    else
        reopen_offer(visit->work);
}

static bool has_exited(const RwVisit *visit)
{
    return rw_object_condition(visit->launcher ?: visit->work->ended_launcher, "Complete", true);
}

/* A launcher that has succeeded has either finished or saved, and only the steward knows which. */
static bool resize_by_restart(RwVisit *visit)
{
    static const char SAVED[] = "The job has saved, to start again at another size.";
    RwWork *work = visit->work;
    bool exited = has_exited(visit), open = work->job->record->offer != NULL;
    g_autofree char *no_answer = explain_no_answer(work);
    if (work->resizing.id == 0 || has_heard(work, RW_STEWARD_UNANSWERED)) {
        if (open)
            conclude(visit, exited ? RW_ENDED_FIRST : no_answer);
        return false;
    }
    if (exited && has_heard(work, RW_HANDSHAKE_ACCEPTED)) {
        rw_status_set(visit->mpijob, "Running", false, SAVED_REASON, SAVED);
        rw_status_set(visit->mpijob, RW_RESTARTING, true, SAVED_REASON, SAVED);
    } else if (exited && rw_work_has_waited(work, &work->resizing.silent_time, PATIENCE_SECONDS)) {
        rw_work_condemn(work, "MPIJobFailed", "cannot tell whether it has finished or only saved");
        return false;
    } else if (open) {
        post_offer(visit, exited ? 0 : rw_resize_deadline(rw_job_request(work->job)));
    }
    return exited;
}

/* Once the first worker is gone, the condition is the only record that the job has saved. */
static void remove_old_pods(RwVisit *visit, const json_t *saved)
{
    RwWork *work = visit->work;
    if (rw_mpijob_clear(visit) || work->calls > 0)
        return;
    g_clear_pointer(&work->ended_launcher, json_decref);
    g_clear_pointer(&work->last_words, json_decref);
    work->resizing.pause = MAX(rw_now() - rw_json_to_time(RW_AT(saved, "lastTransitionTime")), 0);
    if (rw_work_holds_cores(work) && work->job->record->offer != NULL)
        conclude(visit, NULL);
    rw_status_set(visit->mpijob, RW_RESTARTING, true, "MPIJobResizing", "Its pods are made anew.");
}

static const char *find_obstacle(const RwWork *work)
{
    if (!rw_spec_has_steward(work->spec))
        return "its first rank must run in a worker whose container has a command";
    if (is_in_memory(work) && !g_str_equal(work->spec->implementation, "OpenMPI"))
        return "a resize in memory needs Open MPI";
    const json_t *status = rw_pod_main_status(find_worker(work, 0));
    if (is_in_memory(work) && status != NULL && cpu_of(status) <= 0)
        return "this cluster cannot resize pods in place";
    return NULL;
}

static bool carry_out(RwVisit *visit)
{
    RwWork *work = visit->work;
    bool open = work->job->record->offer != NULL;
    const char *obstacle = find_obstacle(work);
    if (obstacle != NULL) {
        if (open)
            conclude(visit, obstacle);
        return false;
    }
    if (work->resizing.id != latest_id(work))
        work->resizing =
            (RwResizing){latest_id(work), work->resizing.reading, work->resizing.read_time};
    bool urgent = open || (work->resizing.id > 0 && has_exited(visit));
    listen_to_steward(work, urgent ? ANSWER_POLL_SECONDS : PROGRESS_POLL_SECONDS);
    if (!is_in_memory(work))
        return resize_by_restart(visit);
    resize_in_memory(visit);
    return false;
}

static bool runs_resizably(const RwWork *work)
{
    return rw_work_holds_cores(work) && work->job->record->state == RW__JOB__STATE__RUNNING &&
           rw_job_request(work->job)->resizable != RW__REQUEST__RESIZABLE__NO &&
           !work->job->record->cancelling && work->verdict.reason == NULL && !work->leaving &&
           work->spec->fault == NULL;
}

bool rw_mpijob_resize(RwVisit *visit)
{
    const json_t *restart = rw_object_condition(visit->mpijob, RW_RESTARTING, true);
    if (g_str_equal(RW_TEXT_AT(restart, "reason"), SAVED_REASON)) {
        remove_old_pods(visit, restart);
        return true;
    }
    if (!runs_resizably(visit->work))
        return false;
    if (visit->work->workers == NULL)
        rw_mpijob_follow_workers(visit);
    RwVisit placed = *visit;
    placed.render.job = visit->work->job;
    placed.render.cluster = visit->work->desk->cluster;
    return carry_out(&placed);
}
