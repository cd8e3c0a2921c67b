/* An MPIJob before it has cores: tried out on the API server, queued, and told why it waits. */
#include "common/array.h"
#include "common/error.h"
#include "coordinator/kube/common_parts.h"
#include "coordinator/kube/mpijob.h"
#include "coordinator/kube/shortfall.h"
#include "coordinator/kube/status.h"
#include "coordinator/kube/writes.h"

/* The caller owns `per_slots`. */
static RwShape shape_of(const RwSpec *spec, const json_t *pods)
{
    return (RwShape){
        .worker = RW_AT(pods, "worker"),
        .launcher = RW_AT(pods, "launcher"),
        .launcher_has_ranks = rw_spec_seats_launcher(spec),
        .shares = rw_spec_is_alone(spec),
        .workers = spec->workers,
        .slots = spec->slots,
        .per_slots = spec->sized ? rw_spec_amounts_per_slots(spec, "requests") : NULL,
    };
}

static json_t *render_each_role(const RwRender *render)
{
    return json_pack("{so so*}", "launcher", rw_render_launcher_pod(render), "worker",
                     render->spec->worker != NULL ? rw_render_worker(render, 0) : NULL);
}

void rw_mpijob_adopt(RwVisit *visit)
{
    /* Users cannot write the status, so they cannot bring back a seat that their job once had. */
    if (visit->pods->len == 0 || rw_object_condition(visit->mpijob, "Scheduled", true) == NULL)
        return;
    g_autoptr(json_t) pods = render_each_role(&visit->render);
    RwShape shape = shape_of(visit->work->spec, pods);
    rw_attempt_adopt(visit->work, &shape, visit->work->spec->request, visit->pods);
    json_decref(shape.per_slots);
}

void rw_mpijob_follow_workers(RwVisit *visit)
{
    g_autoptr(json_t) pods = render_each_role(&visit->render);
    RwShape shape = shape_of(visit->work->spec, pods);
    rw_attempt_follow_workers(visit->work, &shape);
    json_decref(shape.per_slots);
}

static void slim_containers(json_t *containers)
{
    RW_EACH_JSON (container, containers) {
        json_object_del(container, "env");
        json_object_del(container, "volumeMounts");
    }
}

/* Every waiting job keeps its pods, most of which has no bearing on where they can go. */
static json_t *slim(const json_t *pod)
{
    json_t *spec = json_deep_copy(RW_AT(pod, "spec")), *volumes = RW_AT(spec, "volumes");
    for (size_t i = json_array_size(volumes); i-- > 0;)
        if (RW_AT(json_array_get(volumes, i), "persistentVolumeClaim") == NULL)
            json_array_remove(volumes, i);
    slim_containers(RW_AT(spec, "containers"));
    slim_containers(RW_AT(spec, "initContainers"));
    json_t *kept = json_pack("{s{ss so} so}", "metadata", "namespace", RW_SPACE_OF(pod), "labels",
                             json_deep_copy(RW_AT(pod, "metadata", "labels")), "spec", spec);
    rw_share_common_parts(kept);
    return kept;
}

static void take_probe(RwWork *work, const char *role, json_t *reply, const GError *error)
{
    work->calls--;
    work->probes--;
    rw_work_touch(work);
    if (!work->probed)
        return; /* the spec has changed, or the other role was refused */
    if (error == NULL) {
        json_object_set_new(work->admitted, role, slim(reply));
        return;
    }
    g_autofree char *message = g_strdup_printf("spec.mpiReplicaSpecs.%c%s.template: %s",
                                               g_ascii_toupper(*role), role + 1, error->message);
    rw_work_stumble(work, error->code == RW_ERROR_INVALID ? "ValidationError" : "FailedCreate",
                    message);
    work->probed = false;
}

static void on_launcher_probed(json_t *reply, const GError *error, void *work)
{
    take_probe(work, "launcher", reply, error);
}

static void on_worker_probed(json_t *reply, const GError *error, void *work)
{
    take_probe(work, "worker", reply, error);
}

/* A dry run finds what would refuse the pods, and shows them as they would really be: with a
 * LimitRange's defaults, a RuntimeClass's overhead, and the sidecars that webhooks add. */
static void probe(RwVisit *visit)
{
    RwWork *work = visit->work;
    g_autoptr(json_t) pods = render_each_role(&visit->render);
    g_autofree char *collection = rw_kube_path(RW_PODS, work->space, NULL);
    g_autofree char *path = g_strconcat(collection, "?dryRun=All", NULL);
    work->probed = true;
    RW_EACH_KEY (role, pods) {
        json_t *pod = RW_AT(pods, role), *metadata = RW_AT(pod, "metadata");
        if (RW_AT(work->admitted, role) == NULL)
            json_object_set_new(work->admitted, role, slim(pod)); /* in case it is refused */
        json_object_del(metadata, "name");
        json_object_set_new(metadata, "generateName", json_sprintf("%s-%s-", work->name, role));
        work->calls++;
        work->probes++;
        rw_kube_call(work->desk->kube, RW_KUBE_CREATE, path, pod,
                     rw_pod_is_launcher(pod) ? on_launcher_probed : on_worker_probed, work);
    }
}

static bool may_retry(RwWork *work)
{
    return work->retry_time == 0 || rw_work_has_waited(work, &work->retry_time, 0);
}

static void report_trouble(RwVisit *visit)
{
    const RwRemark *trouble = &visit->work->trouble;
    rw_status_set(visit->mpijob, "Scheduled", false, trouble->reason, trouble->message);
}

/* As under mpi-operator, a job that has no pods has its other objects. One that may be about to
 * start goes without the suspended launcher, which would only be in the way. */
static void keep_idle_objects(RwVisit *visit, bool is_staying)
{
    if (!may_retry(visit->work) || rw_array_is_member(visit->work->spec->request))
        return;
    if (rw_mpijob_keep_supports(visit) && is_staying && visit->launcher == NULL) {
        g_autoptr(json_t) launcher = rw_render_launcher(&visit->render);
        rw_work_create(visit->work, RW_JOBS, launcher);
    }
}

void rw_mpijob_suspend(RwVisit *visit)
{
    rw_attempt_drop(visit->work, "its MPIJob was suspended");
    if (rw_json_find(RW_AT(visit->mpijob, "status", "conditions"), "type", "Scheduled") != NULL)
        rw_status_set(visit->mpijob, "Scheduled", false, "Suspended", "It is suspended.");
    if (!rw_mpijob_clear(visit))
        keep_idle_objects(visit, true);
}

/* Returns whether the job is free to start. */
static bool clear_the_way(RwVisit *visit, const RwShape *shape)
{
    RwWork *work = visit->work;
    g_autofree char *quota = rw_attempt_check_quota(work, shape);
    bool has_leftovers = rw_mpijob_clear(visit);
    if (quota == NULL && !work->probed && work->probes == 0 && may_retry(work))
        probe(visit);
    bool unsure = !work->probed || work->probes > 0;
    rw_attempt_obstruct(work, quota           ? quota
                              : has_leftovers ? "the pods of its last attempt have not ended yet"
                              : unsure        ? work->trouble.message
                                              : NULL);
    if (quota != NULL)
        rw_status_set(visit->mpijob, "Scheduled", false, "QuotaExceeded", quota);
    else if (work->trouble.reason != NULL && unsure)
        report_trouble(visit);
    return work->job->obstacle == NULL;
}

static void wait_in_queue(RwVisit *visit, const RwShape *shape)
{
    RwWork *work = visit->work;
    if (!rw_attempt_queue(work, shape, work->spec->request, &work->spec->fault)) {
        g_prefix_error(&work->spec->fault, "metadata.annotations: ");
        rw_work_touch(work);
        return;
    }
    if (!clear_the_way(visit, shape)) {
        rw_shortfall_withdraw(work);
        return;
    }
    /* The first explanation may have met another write to the status, and been lost. */
    json_t *said = rw_json_find(RW_AT(visit->mpijob, "status", "conditions"), "type", "Scheduled");
    if (!g_str_equal(RW_TEXT_AT(said, "reason"), "Waiting"))
        work->explain_time = 0;
    g_autofree char *why = rw_attempt_explain_wait(work);
    if (why == NULL)
        return;
    rw_status_set(visit->mpijob, "Scheduled", false, "Waiting", why);
    rw_shortfall_show(work, shape);
}

void rw_mpijob_wait(RwVisit *visit)
{
    RwWork *work = visit->work;
    if (rw_object_condition(visit->mpijob, "Running", true) != NULL)
        rw_status_set(visit->mpijob, "Running", false, "MPIJobRequeued", "It waits again.");
    if (!work->desk->settled)
        return;
    bool is_invalid = g_strcmp0(work->trouble.reason, "ValidationError") == 0;
    bool is_unknown = json_object_size(work->admitted) == 0;
    if (work->probes == 0 && (is_unknown || (is_invalid && !work->probed && may_retry(work))))
        probe(visit);
    if (!is_invalid)
        keep_idle_objects(visit, work->job != NULL && work->weighed && visit->pods->len == 0);
    if (work->probes > 0 || json_object_size(work->admitted) == 0)
        return;
    if (is_invalid && !work->probed) {
        rw_attempt_drop(work, work->trouble.message);
        report_trouble(visit);
        return;
    }

    RwShape shape = shape_of(work->spec, work->admitted);
    wait_in_queue(visit, &shape);
    json_decref(shape.per_slots);
}
