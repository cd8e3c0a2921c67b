#include "coordinator/kube/gang.h"

#include "common/error.h"
#include "common/options.h"
#include "common/units.h"
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/attempt.h"
#include "coordinator/kube/seats.h"
#include "coordinator/kube/shortfall.h"
#include "coordinator/kube/status.h"
#include "coordinator/kube/writes.h"

#define SIZE_ANNOTATION RW_PREFIX "gang-size"

enum {
    MAX_PODS = 10000
};

typedef struct {
    RwWork *work;
    GPtrArray *pods;
    GPtrArray *gated;  /* workers only, like the next */
    GPtrArray *seated; /* live ones */
    json_t *launcher;  /* a pod of mpi-operator's that is still gated, or NULL */
    const json_t *mpijob;
} Gang;

static void sort_pods(Gang *gang)
{
    RW_EACH (json_t, pod, gang->pods) {
        bool waits = rw_pod_is_gated(pod) && !rw_object_is_dying(pod);
        if (rw_pod_is_launcher(pod))
            gang->launcher = waits ? pod : gang->launcher;
        else if (waits)
            g_ptr_array_add(gang->gated, pod);
        else if (rw_pod_is_live(pod) && !rw_pod_is_gated(pod))
            g_ptr_array_add(gang->seated, pod);
    }
}

static void tell(const Gang *gang, bool warning, const char *reason, const char *message)
{
    RwWork *work = gang->work;
    if (RW_AT(work->told, reason) != NULL)
        return;
    json_object_set(work->told, reason, json_true());
    RW_EACH (json_t, pod, gang->gated)
        rw_desk_tell(work->desk, pod, "Pod", warning, reason, message);
}

/* How many pods a batch Job has at once. */
static int64_t size_of_job(const json_t *job)
{
    const json_t *spec = RW_AT(job, "spec");
    int64_t left = rw_amount(spec, "completions") - rw_amount(RW_AT(job, "status"), "succeeded");
    return left > 0 ? MIN(left, rw_amount(spec, "parallelism")) : rw_amount(spec, "parallelism");
}

static bool find_size(const Gang *gang, const json_t *pod, uint32_t *size, GError **error)
{
    const RwWork *work = gang->work;
    const json_t *owner = rw_object_controller(pod);
    if (*RW_NOTE_OF(pod, SIZE_ANNOTATION) != '\0')
        return rw_parse_count(RW_NOTE_OF(pod, SIZE_ANNOTATION), MAX_PODS, size, error) ||
               rw_fail_within(error, "metadata.annotations[" SIZE_ANNOTATION "]: ");
    int64_t count = *RW_LABEL_OF(pod, RW_GANG) == '\0' && owner == NULL;
    if (gang->mpijob != NULL)
        count = rw_amount(RW_AT(gang->mpijob, "spec", "mpiReplicaSpecs", "Worker"), "replicas");
    else if (g_str_equal(RW_TEXT_AT(owner, "kind"), "Job"))
        count = size_of_job(rw_mirror_get(work->desk->mirror, RW_MIRROR_JOBS, work->space,
                                          RW_TEXT_AT(owner, "name")));
    *size = (uint32_t)CLAMP(count, 0, MAX_PODS);
    return count > 0 || rw_fail(error, RW_ERROR_INVALID,
                                "metadata.annotations[" SIZE_ANNOTATION "]: required, since the "
                                "pod's owner does not say how many there are");
}

/* mpi-operator may make the launcher's pod much later, so its room is kept by its template. */
static json_t *gated_template(const Gang *gang, const char *role)
{
    json_t *template = RW_AT(gang->mpijob, "spec", "mpiReplicaSpecs", role, "template");
    return rw_pod_is_gated(template) ? template : NULL;
}

static RwShape shape_of(const Gang *gang, json_t *pod, uint32_t size)
{
    int64_t slots = rw_amount(RW_AT(gang->mpijob, "spec"), "slotsPerWorker");
    return (RwShape){pod, gated_template(gang, "Launcher"), .workers = size,
                     .slots = (uint32_t)CLAMP(slots, 1, RW_MAX_CORES_PER_RANK)};
}

static bool is_like(const json_t *pod, const json_t *model)
{
    g_autoptr(json_t) own = rw_amounts_of_container(rw_pod_main(pod), "requests");
    g_autoptr(json_t) wanted = rw_amounts_of_container(rw_pod_main(model), "requests");
    return json_equal(own, wanted);
}

static bool check_alike(const Gang *gang, GError **error)
{
    const json_t *first = gang->gated->pdata[0];
    RW_EACH (json_t, pod, gang->gated)
        if (!is_like(pod, first))
            return rw_fail(error, RW_ERROR_INVALID,
                           "spec.containers[0].resources: those of %s and %s differ, and the pods "
                           "of a gang must be alike",
                           RW_NAME_OF(first), RW_NAME_OF(pod));
    return true;
}

static bool queue(Gang *gang, GError **error)
{
    RwWork *work = gang->work;
    json_t *first = gang->gated->pdata[0];
    rw_auto Rw__Request *options = RW_NEW(request);
    uint32_t size;
    if (!find_size(gang, first, &size, error) || !check_alike(gang, error) ||
        !rw_spec_read_options(first, first, options, error))
        return false;
    size -= MIN(size - 1, gang->seated->len); /* those that outlived an earlier job */
    if (gang->gated->len < size) {
        rw_attempt_drop(work, "it has lost a pod");
        if (rw_work_has_waited(work, &work->launcher_time, 2))
            tell(gang, false, "WaitingForPods", "Not all the pods of its gang are there yet.");
        return true;
    }
    RwShape shape = shape_of(gang, first, size);
    if (!rw_attempt_queue(work, &shape, options, error))
        return false;
    json_object_set(work->admitted, "worker", first);
    g_autofree char *why = rw_attempt_explain_wait(work);
    if (why != NULL) {
        tell(gang, false, "Waiting", why);
        rw_shortfall_show(work, &shape);
    }
    return true;
}

static void let_through(const Gang *gang, const json_t *pod, const RwSeat *seat)
{
    g_autoptr(json_t) copy = json_deep_copy(pod);
    if (gang->work->job != NULL)
        rw_seat_assign(seat, gang->work->job, gang->work->desk->seal_key, copy);
    rw_pod_lift_gate(copy);
    g_autoptr(json_t) patch = json_pack(
        "{s{sO* sO} s{sO* sO}}", "metadata", "annotations", RW_AT(copy, "metadata", "annotations"),
        "resourceVersion", RW_AT(copy, "metadata", "resourceVersion"), "spec", "affinity",
        RW_AT(copy, "spec", "affinity"), "schedulingGates", RW_AT(copy, "spec", "schedulingGates"));
    rw_work_patch(gang->work, RW_PODS, pod, patch);
}

/* Also serves the pods that come to replace others. */
static void fill_seats(const Gang *gang)
{
    RwWork *work = gang->work;
    g_autoptr(GArray) seats = rw_seats_list(work->job);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    const json_t *model =
        gang->seated->len > 0 ? gang->seated->pdata[0] : RW_AT(work->admitted, "worker");
    RW_EACH (json_t, pod, gang->seated)
        g_hash_table_add(taken, (void *)rw_seat_of_pod(work->job, pod).bindings);
    const RwSeat *seat = (const RwSeat *)seats->data, *end = seat + seats->len;
    RW_EACH (json_t, pod, gang->gated) {
        while (seat < end && g_hash_table_contains(taken, seat->bindings))
            seat++;
        if (seat == end || (model != NULL && !is_like(pod, model)))
            continue;
        g_autoptr(GString) text = g_string_new(NULL);
        g_string_printf(text, "Job %s: ", work->job->record->id);
        rw_seat_describe(seat, text);
        rw_desk_tell(work->desk, pod, "Pod", false, "Placed", text->str);
        let_through(gang, pod, seat++);
    }
    RwSeat launchers = rw_seat_of_launcher(work->job);
    if (gang->launcher != NULL)
        let_through(gang, gang->launcher, &launchers);
}

static bool is_of_this_job(const Gang *gang, const json_t *pod)
{
    return g_str_equal(RW_NOTE_OF(pod, RW_NOTE_JOB_ID), gang->work->job->record->id);
}

/* Empty if it has succeeded. */
static const char *find_failure(const Gang *gang)
{
    const RwWork *work = gang->work;
    const char *failure = "its pods were deleted";
    if (work->leaving || work->verdict.reason != NULL)
        return work->verdict.message ?: work->trouble.message;
    if (gang->mpijob != NULL)
        return rw_object_condition(gang->mpijob, "Succeeded", true) ? ""
                                                                    : "its MPIJob did not succeed";
    RW_EACH (json_t, pod, gang->pods) {
        if (is_of_this_job(gang, pod) && rw_pod_is(pod, "Failed"))
            return "one of its pods failed";
        failure = rw_pod_is(pod, "Succeeded") ? "" : failure;
    }
    return failure;
}

static void end(const Gang *gang)
{
    RwWork *work = gang->work;
    Rw__Outcome outcome = RW__OUTCOME__INIT;
    outcome.cancelled = work->job->record->cancelling;
    outcome.reason = (char *)find_failure(gang);
    if (*outcome.reason == '\0')
        outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome.run_seconds = rw_now() - (work->job->record->start_time ?: rw_now());
    rw_attempt_end(work, &outcome);
    rw_remark_clear(&work->verdict);
    json_object_clear(work->told);
    rw_work_touch(work);
}

/* A gate cannot be put back, so pods are taken back by deleting them, for their owner to replace.
 * One without an owner is left to kube-scheduler, unless the job is to end. */
static void take_back(const Gang *gang)
{
    bool any = false;
    RW_EACH (json_t, pod, gang->seated) {
        if (gang->work->verdict.reason != NULL || rw_object_controller(pod) != NULL) {
            rw_work_delete(gang->work, RW_PODS, pod);
            any = true;
        }
    }
    if (!any || rw_attempt_is_over(gang->work, gang->seated))
        end(gang);
}

static void run(const Gang *gang)
{
    RwWork *work = gang->work;
    bool has_started = work->job->record->state == RW__JOB__STATE__RUNNING;
    RW_EACH (json_t, pod, gang->pods)
        if (is_of_this_job(gang, pod) && !rw_pod_is(pod, "Pending") && rw_pod_refusal(pod) == NULL)
            rw_attempt_start(work, rw_now());
    rw_attempt_check_limits(work);
    rw_attempt_check_refusals(work, gang->seated);
    if (work->leaving || work->verdict.reason != NULL)
        take_back(gang);
    else if (rw_status_ending(gang->mpijob) != NULL ||
             (work->calls == 0 && gang->seated->len == 0 && (has_started || gang->gated->len == 0)))
        end(gang);
    else if (work->calls == 0)
        fill_seats(gang);
}

static void adopt(Gang *gang)
{
    json_t *first = gang->seated->pdata[0];
    rw_auto Rw__Request *options = RW_NEW(request);
    RwShape shape = shape_of(gang, first, gang->seated->len);
    rw_spec_read_options(first, first, options, NULL);
    rw_attempt_adopt(gang->work, &shape, options, gang->pods);
}

static void wait_for_room(Gang *gang)
{
    RwWork *work = gang->work;
    g_autoptr(GError) error = NULL;
    if (work->verdict.reason != NULL) {
        tell(gang, true, work->verdict.reason, work->verdict.message);
        RW_EACH (json_t, pod, gang->gated)
            rw_work_delete(work, RW_PODS, pod);
        rw_remark_clear(&work->verdict);
    } else if (rw_status_ending(gang->mpijob) != NULL) {
        rw_attempt_drop(work, "its MPIJob has ended");
    } else if (gang->gated->len == 0) {
        rw_attempt_drop(work, "its pods were deleted");
        if (gang->launcher != NULL && (gang->seated->len > 0 || !gated_template(gang, "Worker")))
            let_through(gang, gang->launcher, NULL);
    } else if (work->calls == 0 && !queue(gang, &error)) {
        rw_attempt_drop(work, error->message);
        tell(gang, true, "ValidationError", error->message);
    }
}

bool rw_gang_sync(RwWork *work)
{
    const RwMirror *mirror = work->desk->mirror;
    g_autoptr(GPtrArray) pods = rw_mirror_pods_of(mirror, work->id);
    g_autoptr(GPtrArray) gated = g_ptr_array_new(), seated = g_ptr_array_new();
    Gang gang = {work, pods, gated, seated};
    sort_pods(&gang);
    if (pods->len > 0 && *RW_LABEL_OF(pods->pdata[0], RW_LABEL_JOB_NAME) != '\0')
        gang.mpijob = rw_mirror_get(mirror, RW_MIRROR_MPIJOBS, work->space, work->name);

    if (work->desk->recovering && !rw_work_holds_cores(work) && seated->len > 0 &&
        rw_status_ending(gang.mpijob) == NULL)
        adopt(&gang);
    if (rw_work_holds_cores(work))
        run(&gang);
    else if (work->desk->settled)
        wait_for_room(&gang);
    if (work->job == NULL || rw_work_holds_cores(work))
        rw_shortfall_withdraw(work);
    /* A node that refused these pods stays shunned for those that replace them. */
    return gated->len > 0 ||
           (work->retry_time > 0 && !rw_work_has_waited(work, &work->retry_time, 60));
}
