/* How an MPIJob ends: the verdict, the clean-up, and the return of its cores. */
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/loss.h"
#include "coordinator/kube/mpijob.h"
#include "coordinator/kube/status.h"
#include "coordinator/kube/writes.h"

static double created(const json_t *object)
{
    return rw_json_to_time(RW_AT(object, "metadata", "creationTimestamp"));
}

static const json_t *newest_launcher_pod(const RwVisit *visit)
{
    const json_t *newest = NULL;
    RW_EACH (json_t, pod, visit->pods)
        if (rw_pod_is_launcher(pod) && (newest == NULL || created(pod) > created(newest)))
            newest = pod;
    return newest;
}

/* How the main container last ended, or else an init container that failed. NULL if neither. */
static const json_t *last_end_of(const json_t *pod)
{
    const json_t *status = rw_pod_main_status(pod);
    const json_t *end =
        RW_AT(status, "state", "terminated") ?: RW_AT(status, "lastState", "terminated");
    RW_EACH_JSON (init, end == NULL ? RW_AT(pod, "status", "initContainerStatuses") : NULL) {
        const json_t *own =
            RW_AT(init, "state", "terminated") ?: RW_AT(init, "lastState", "terminated");
        end = rw_amount(own, "exitCode") != 0 ? own : end;
    }
    return end;
}

/* A sentence if the kernel killed the pod for memory, else NULL. */
static char *explain_out_of_memory(const json_t *pod)
{
    if (!g_str_equal(RW_TEXT_AT(last_end_of(pod), "reason"), "OOMKilled"))
        return NULL;
    const char *limit = RW_TEXT_AT(rw_pod_main(pod), "resources", "limits", "memory");
    return g_strdup_printf(
        "%s %s was killed %s%s", rw_pod_is_launcher(pod) ? "launcher" : "worker", RW_NAME_OF(pod),
        *limit != '\0' ? "for exceeding its memory limit of " : "when its node ran out of memory",
        limit);
}

/* A worker that is restarted in place shows it only in its container's last state. */
static char *find_out_of_memory(const RwVisit *visit)
{
    char *cause = NULL;
    RW_EACH (json_t, pod, visit->pods)
        cause = cause ?: explain_out_of_memory(pod);
    return cause;
}

static void judge_launcher(RwVisit *visit, const json_t *failure)
{
    const json_t *pod = newest_launcher_pod(visit);
    const char *reason =
        *RW_TEXT_AT(failure, "reason") ? RW_TEXT_AT(failure, "reason") : "MPIJobFailed";
    const char *cause =
        g_str_equal(reason, "BackoffLimitExceeded") ? RW_TEXT_AT(pod, "status", "reason") : "";
    g_autofree char *full = g_strconcat(reason, *cause != '\0' ? "/" : "", cause, NULL);
    g_autofree char *words =
        find_out_of_memory(visit)
            ?: g_strstrip(g_strdup(RW_TEXT_AT(visit->work->last_words, "message")));
    rw_work_condemn(visit->work, full, "%s%s%s", RW_TEXT_AT(failure, "message"),
                    *words != '\0' ? ": " : "", words);
}

/* A worker that has failed never comes back. But a job may get by without it, so it is given up
 * only if it had not begun, its launcher has failed too, or it has outgrown its memory. */
static void judge_workers(RwVisit *visit)
{
    RwWork *work = visit->work;
    bool is_stuck = work->job->record->state == RW__JOB__STATE__STARTING ||
                    rw_amount(work->last_words, "exitCode") != 0;
    RW_EACH (json_t, pod, visit->pods) {
        if (rw_pod_is_launcher(pod) || rw_pod_refusal(pod) != NULL)
            continue;
        rw_mpijob_notice(work, RW_MIRROR_PODS, NULL, pod);
        if (work->leaving || !rw_pod_is(pod, "Failed") || rw_object_is_dying(pod))
            continue;
        g_autofree char *memory = explain_out_of_memory(pod);
        if (memory != NULL)
            rw_work_condemn(work, "MPIJobFailed", "%s", memory);
        else if (is_stuck)
            rw_work_condemn(work, "MPIJobFailed", "worker %s failed with status %d: %s",
                            RW_NAME_OF(pod), (int)rw_amount(last_end_of(pod), "exitCode"),
                            RW_TEXT_AT(last_end_of(pod), "reason"));
    }
}

/* The Job controller deletes a launcher's pod that has failed too often, and the cause with it. */
static void remember_last_words(RwVisit *visit)
{
    const json_t *end = last_end_of(newest_launcher_pod(visit));
    if (end == NULL || !rw_work_holds_cores(visit->work))
        return;
    json_decref(visit->work->last_words);
    visit->work->last_words = json_deep_copy(end);
}

bool rw_mpijob_judge(RwVisit *visit)
{
    RwWork *work = visit->work;
    const json_t *launcher = visit->launcher ?: work->ended_launcher;
    bool has_succeeded = rw_object_condition(launcher, "Complete", true) != NULL;
    const json_t *failure = rw_object_condition(launcher, "Failed", true);
    remember_last_words(visit);
    if (rw_work_holds_cores(work))
        rw_attempt_check_limits(work);
    if (failure != NULL || rw_amount(work->last_words, "exitCode") != 0)
        rw_loss_blame_silent_node(work);
    if (rw_work_holds_cores(work) && !work->leaving) {
        judge_workers(visit);
        if (launcher == NULL && !work->leaving &&
            work->job->record->state == RW__JOB__STATE__RUNNING &&
            rw_object_condition(visit->mpijob, "Running", true) != NULL)
            rw_work_condemn(work, "MPIJobFailed", "the launcher's Job was deleted");
    }
    if (failure != NULL && !work->leaving)
        judge_launcher(visit, failure);
    if (!has_succeeded && work->verdict.reason == NULL)
        return false;
    rw_status_count(visit->mpijob, visit->pods, launcher);
    rw_status_finish(visit->mpijob, has_succeeded ? NULL : work->verdict.reason,
                     work->verdict.message);
    return true;
}

bool rw_mpijob_clear(RwVisit *visit)
{
    RwWork *work = visit->work;
    bool is_meant_to_run =
        visit->launcher != NULL &&
        (rw_work_holds_cores(work) || !json_is_true(RW_AT(visit->launcher, "spec", "suspend")));
    if (is_meant_to_run)
        rw_work_delete(work, RW_JOBS, visit->launcher);
    RW_EACH (json_t, pod, visit->pods)
        if (!rw_pod_is_launcher(pod) || !is_meant_to_run) /* or it would be replaced */
            rw_work_delete(work, RW_PODS, pod);
    return is_meant_to_run || visit->pods->len > 0;
}

static void set_once(RwWork *work, const RwKubeKind *kind, const json_t *object, const char *field,
                     int value)
{
    g_autoptr(json_t) patch = json_pack("{s{si}}", "spec", field, value);
    if (!json_equal(RW_AT(object, "spec", field), RW_AT(patch, "spec", field)))
        rw_work_patch(work, kind, object, patch);
}

/* Past its deadline a pod is stopped and its requests are freed, but it and its log remain. */
static void stop_pod(RwWork *work, const json_t *pod)
{
    if (*RW_TEXT_AT(pod, "spec", "nodeName") == '\0')
        rw_work_delete(work, RW_PODS, pod);
    else if (!rw_object_is_dying(pod))
        set_once(work, RW_PODS, pod, "activeDeadlineSeconds", 1);
}

static void clean_up(RwVisit *visit)
{
    RwWork *work = visit->work;
    const char *policy = RW_TEXT_AT(visit->mpijob, "spec", "runPolicy", "cleanPodPolicy");
    if (visit->launcher != NULL && rw_status_ending(visit->launcher) == NULL)
        set_once(work, RW_JOBS, visit->launcher, "backoffLimit", 0);
    RW_EACH (json_t, pod, visit->pods) {
        bool is_live = rw_pod_is_live(pod);
        if (!rw_pod_is_launcher(pod) &&
            (g_str_equal(policy, "All") || (g_str_equal(policy, "Running") && is_live)))
            rw_work_delete(work, RW_PODS, pod);
        else if (is_live && *RW_LABEL_OF(pod, RW_LABEL_MPIJOB) != '\0')
            stop_pod(work, pod);
    }
}

/* Until the cores are free, since the seconds that pods take to stop favour many small jobs at
 * once. A much longer gap means that we were not watching. */
static double run_seconds_of(const RwWork *work, const json_t *end)
{
    enum {
        LONGEST_STOP_SECONDS = 60
    };
    double started = rw_json_to_time(RW_AT(end, "startedAt"));
    if (started <= 0)
        return rw_now() - (work->job->record->start_time ?: rw_now());
    double freed = MIN(rw_now(), rw_json_to_time(RW_AT(end, "finishedAt")) + LONGEST_STOP_SECONDS);
    return MAX(freed - started, 0.5); /* the kubelet gives times to the second */
}

static void end_in_core(RwVisit *visit)
{
    RwWork *work = visit->work;
    const json_t *failure = rw_object_condition(visit->mpijob, "Failed", true);
    const json_t *end = work->last_words;
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.reason = (char *)RW_TEXT_AT(failure, "message");
    outcome.cancelled = g_str_equal(RW_TEXT_AT(failure, "reason"), "MPIJobCancelled");
    outcome.exit_code = failure != NULL ? (int32_t)rw_amount(end, "exitCode") : 0;
    if (failure == NULL || outcome.exit_code != 0) {
        outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
        rw_attempt_start(work, rw_json_to_time(RW_AT(end, "startedAt")) ?: rw_now());
    }
    outcome.run_seconds = run_seconds_of(work, end);
    rw_attempt_end(work, &outcome);
}

bool rw_mpijob_wind_down(RwVisit *visit)
{
    remember_last_words(visit);
    clean_up(visit);
    if (visit->work->job != NULL && rw_attempt_is_over(visit->work, visit->pods))
        end_in_core(visit);
    RwWork *work = visit->work;
    double end = rw_json_to_time(RW_AT(visit->mpijob, "status", "completionTime"));
    bool expires = work->spec->kept_seconds > 0 && end > 0;
    if (expires && work->job == NULL && rw_work_has_waited(work, &end, work->spec->kept_seconds))
        rw_work_delete(work, RW_MPIJOBS, visit->mpijob);
    return expires;
}
