#include "coordinator/kube/mpijob.h"

#include "coordinator/kube/loss.h"
#include "coordinator/kube/shortfall.h"
#include "coordinator/kube/status.h"
#include "coordinator/kube/writes.h"

bool rw_mpijob_is_taken(const RwDesk *desk, const json_t *mpijob)
{
    RwManager manager = rw_spec_manager(mpijob);
    return manager == RW_MANAGED_BY_US ||
           (manager == RW_MANAGED_BY_DEFAULT && !desk->settings->named_only &&
            !rw_mirror_has_operator(desk->mirror, RW_SPACE_OF(mpijob)));
}

static bool is_warning(const json_t *condition)
{
    const char *type = RW_TEXT_AT(condition, "type"), *reason = RW_TEXT_AT(condition, "reason");
    return g_str_equal(type, "Failed") ||
           (g_str_equal(type, "Scheduled") &&
            !g_strv_contains((const char *[]){"Placed", "Waiting", "Suspended", NULL}, reason));
}

/* Events follow the stored status, so that each is told once. */
static void tell_news(RwWork *work, const json_t *before, const json_t *after)
{
    RW_EACH_JSON (condition, RW_AT(after, "status", "conditions")) {
        const char *type = RW_TEXT_AT(condition, "type"), *reason = RW_TEXT_AT(condition, "reason");
        const char *message = RW_TEXT_AT(condition, "message");
        const json_t *old = rw_json_find(RW_AT(before, "status", "conditions"), "type", type);
        bool is_new = !g_str_equal(RW_TEXT_AT(old, "reason"), reason) ||
                      (g_str_equal(reason, "ValidationError") &&
                       !g_str_equal(RW_TEXT_AT(old, "message"), message));
        bool is_echo = g_str_equal(reason, "Suspended") ||
                       (g_str_equal(type, "Running") && !rw_object_condition(after, type, true));
        if (is_new && !is_echo)
            rw_desk_tell(work->desk, after, "MPIJob", is_warning(condition), reason, message);
    }
}

void rw_mpijob_notice(RwWork *work, RwMirrorKind kind, json_t *before, json_t *after)
{
    json_t *object = after ?: before;
    if (kind == RW_MIRROR_MPIJOBS && before != NULL && after != NULL && work->spec != NULL)
        tell_news(work, before, after);
    if (kind == RW_MIRROR_PODS && rw_pod_was_evicted(object))
        rw_loss_blame_silent_node(work);
    if (!rw_work_holds_cores(work) || work->leaving)
        return;
    if (kind == RW_MIRROR_JOBS && rw_status_ending(object) != NULL) {
        json_decref(work->ended_launcher);
        work->ended_launcher = json_incref(object);
    } else if (kind == RW_MIRROR_PODS && !rw_pod_is_launcher(object) &&
               rw_pod_was_evicted(object)) {
        rw_work_condemn(work, "MPIJobEvicted", "worker %s was evicted", RW_NAME_OF(object));
    }
}

/* An attempt keeps the spec that it began with. */
static void read_spec(RwWork *work, json_t *mpijob)
{
    const json_t *old = work->spec != NULL ? work->spec->object : NULL;
    if (old != NULL && rw_json_same(RW_AT(old, "spec"), RW_AT(mpijob, "spec")) &&
        rw_json_same(RW_AT(old, "metadata", "annotations"),
                     RW_AT(mpijob, "metadata", "annotations")))
        return;
    if (old != NULL && rw_work_holds_cores(work) && work->spec->fault == NULL) {
        if (!rw_json_same(RW_AT(old, "spec", "mpiReplicaSpecs"),
                          RW_AT(mpijob, "spec", "mpiReplicaSpecs")))
            rw_work_tell(work, mpijob, "MPIJob", "ChangeDeferred",
                         "The job has started; suspend and resume it to apply the new replicas.");
        return;
    }
    if (old != NULL && work->job != NULL && !rw_work_holds_cores(work))
        rw_attempt_obstruct(work, "its spec has just changed");
    g_clear_pointer(&work->spec, rw_spec_free);
    work->spec = rw_spec_new(mpijob);
    work->probed = false;
    json_object_clear(work->admitted);
    rw_work_forgive(work);
}

static json_t *find_launcher(const RwWork *work)
{
    g_autofree char *name = rw_render_launcher_name(work->name);
    json_t *launcher = rw_mirror_get(work->desk->mirror, RW_MIRROR_JOBS, work->space, name);
    return g_str_equal(RW_TEXT_AT(rw_object_controller(launcher), "uid"), work->uid) ? launcher
                                                                                     : NULL;
}

/* A job that mpi-operator started is left to finish as it is. */
static bool is_inherited(const RwVisit *visit)
{
    return visit->launcher != NULL && *RW_LABEL_OF(visit->launcher, RW_LABEL_MPIJOB) == '\0' &&
           !json_is_true(RW_AT(visit->launcher, "spec", "suspend"));
}

static void advance(RwVisit *visit)
{
    RwWork *work = visit->work;
    bool suspended = json_is_true(RW_AT(visit->mpijob, "spec", "runPolicy", "suspend"));
    if (work->desk->recovering && !rw_work_holds_cores(work) && work->spec->fault == NULL)
        rw_mpijob_adopt(visit);
    work->leaving |= suspended && rw_work_holds_cores(work);
    if (rw_mpijob_resize(visit) || rw_mpijob_judge(visit) || (is_inherited(visit) && !suspended))
        return;
    if (work->spec->fault == NULL) {
        rw_status_accept(visit->mpijob, suspended);
        rw_status_count(visit->mpijob, visit->pods, visit->launcher);
    }

    if (work->leaving) {
        rw_mpijob_clear(visit);
        if (visit->launcher == NULL && rw_attempt_is_over(work, visit->pods))
            rw_attempt_requeue(work);
    } else if (rw_work_holds_cores(work)) {
        rw_mpijob_run(visit);
    } else if (work->spec->fault != NULL) {
        rw_attempt_drop(work, work->spec->fault->message);
        rw_status_set(visit->mpijob, "Scheduled", false, "ValidationError",
                      work->spec->fault->message);
    } else if (work->spec->indexes != NULL) {
        rw_mpijob_run_array(visit);
    } else if (suspended) {
        rw_mpijob_suspend(visit);
    } else {
        rw_mpijob_wait(visit);
    }
}

static json_t *copy_for_status(json_t *mpijob)
{
    json_t *copy = json_copy(mpijob);
    json_object_set_new(copy, "status", json_deep_copy(RW_AT(mpijob, "status")));
    return copy;
}

/* The garbage collector deletes a deleted job's pods as well, but later. */
static void abandon(RwVisit *visit, const char *reason)
{
    if (rw_work_holds_cores(visit->work)) {
        rw_mpijob_clear(visit);
        if (!rw_attempt_is_over(visit->work, visit->pods))
            return;
    }
    rw_attempt_drop(visit->work, reason);
}

static bool visit_mpijob(RwVisit *visit, json_t *mpijob)
{
    RwWork *work = visit->work;
    RwDesk *desk = work->desk;
    if (!g_str_equal(RW_UID_OF(mpijob), work->uid) || rw_object_is_dying(mpijob)) {
        abandon(visit, "its MPIJob was deleted");
        return false;
    }
    bool began_with_us =
        *RW_LABEL_OF(visit->launcher, RW_LABEL_MPIJOB) != '\0' && visit->pods->len > 0;
    if (!rw_work_holds_cores(work) && !began_with_us && !rw_mpijob_is_taken(desk, mpijob)) {
        abandon(visit, "its MPIJob is now another controller's");
        return false;
    }

    g_autoptr(json_t) copy = visit->mpijob = copy_for_status(mpijob);
    read_spec(work, mpijob);
    visit->render =
        (RwRender){work->spec, desk->shim, desk->settings->domain, .seal_key = desk->seal_key,
                   .has_saved = rw_status_has_restarted(mpijob)};
    if (rw_status_ending(mpijob) != NULL)
        return rw_mpijob_wind_down(visit);
    advance(visit);
    if (!rw_json_same(RW_AT(copy, "status"), RW_AT(mpijob, "status")))
        rw_work_write_status(work, copy);
    return true;
}

bool rw_mpijob_sync(RwWork *work)
{
    const RwMirror *mirror = work->desk->mirror;
    g_autoptr(GPtrArray) pods = rw_mirror_pods_of(mirror, work->id);
    RwVisit visit = {work, NULL, pods, find_launcher(work)};
    bool goes_on =
        visit_mpijob(&visit, rw_mirror_get(mirror, RW_MIRROR_MPIJOBS, work->space, work->name));
    if (work->job == NULL || rw_work_holds_cores(work))
        rw_shortfall_withdraw(work);
    return goes_on;
}
