#include "coordinator/kube/status.h"

#include "coordinator/kube/amounts.h"

void rw_status_set(json_t *mpijob, const char *type, bool status, const char *reason,
                   const char *message)
{
    json_t *conditions = rw_json_array_in(rw_json_object_in(mpijob, "status"), "conditions");
    json_t *same = rw_object_condition(mpijob, type, status);
    g_autofree char *text = g_utf8_make_valid(message, -1);
    if (same != NULL && g_str_equal(RW_TEXT_AT(same, "reason"), reason)) {
        if (!g_str_equal(RW_TEXT_AT(same, "message"), text))
            json_object_update_new(same, json_pack("{ss so}", "message", text, "lastUpdateTime",
                                                   rw_json_from_time(rw_now())));
        return;
    }
    g_autoptr(json_t) now = rw_json_from_time(rw_now());
    json_t *fresh =
        json_pack("{ss ss ss ss sO sO}", "type", type, "status", status ? "True" : "False",
                  "reason", reason, "message", text, "lastUpdateTime", now, "lastTransitionTime",
                  RW_AT(same, "lastTransitionTime") ?: now);
    for (size_t i = json_array_size(conditions); i-- > 0;)
        if (g_str_equal(RW_TEXT_AT(json_array_get(conditions, i), "type"), type))
            json_array_remove(conditions, i);
    json_array_append_new(conditions, fresh);
}

static void stamp(json_t *mpijob, const char *field)
{
    json_object_set_new(rw_json_object_in(mpijob, "status"), field, rw_json_from_time(rw_now()));
}

/* Such as "MPIJob default/pi is running." */
static void announce(json_t *mpijob, const char *type, bool status, const char *reason,
                     const char *news)
{
    g_autofree char *message =
        g_strdup_printf("MPIJob %s/%s %s.", RW_SPACE_OF(mpijob), RW_NAME_OF(mpijob), news);
    rw_status_set(mpijob, type, status, reason, message);
}

void rw_status_accept(json_t *mpijob, bool suspended)
{
    announce(mpijob, "Created", true, "MPIJobCreated", "is created");
    if (suspended) {
        announce(mpijob, "Suspended", true, "MPIJobSuspended", "is suspended");
        announce(mpijob, "Running", false, "MPIJobSuspended", "is suspended");
    } else if (rw_object_condition(mpijob, "Suspended", true) != NULL) {
        announce(mpijob, "Suspended", false, "MPIJobResumed", "is resumed");
        stamp(mpijob, "startTime");
    } else if (RW_AT(mpijob, "status", "startTime") == NULL) {
        stamp(mpijob, "startTime");
    }
}

void rw_status_set_running(json_t *mpijob)
{
    if (rw_object_condition(mpijob, RW_RESTARTING, true) != NULL)
        announce(mpijob, RW_RESTARTING, false, "MPIJobResized", "has started again");
    announce(mpijob, "Running", true, "MPIJobRunning", "is running");
}

void rw_status_finish(json_t *mpijob, const char *reason, const char *message)
{
    json_t *running = rw_object_condition(mpijob, "Running", true);
    if (running != NULL)
        json_object_set_new(running, "status", json_string("False"));
    else
        announce(mpijob, "Running", false, reason ?: "MPIJobSucceeded", "has ended");
    if (reason != NULL)
        rw_status_set(mpijob, "Failed", true, reason, message);
    else
        announce(mpijob, "Succeeded", true, "MPIJobSucceeded", "successfully completed");
    stamp(mpijob, "completionTime");

    json_t *replicas = RW_AT(mpijob, "status", "replicaStatuses");
    RW_EACH_KEY (role, replicas)
        json_object_del(RW_AT(replicas, role), "active");
}

static void count(json_t *counts, const char *field, int64_t more)
{
    if (more > 0)
        json_object_set_new(counts, field, json_integer(rw_amount(counts, field) + more));
}

void rw_status_count(json_t *mpijob, const GPtrArray *pods, const json_t *launcher)
{
    json_t *launchers = json_object(), *workers = json_object();
    RW_EACH (json_t, pod, pods) {
        count(rw_pod_is_launcher(pod) ? launchers : workers, "active", rw_pod_is(pod, "Running"));
        if (rw_pod_is_launcher(pod) || rw_object_is_dying(pod))
            continue;
        count(workers, "succeeded", rw_pod_is(pod, "Succeeded"));
        count(workers, "failed", rw_pod_is(pod, "Failed"));
    }
    count(launchers, "succeeded", rw_amount(RW_AT(launcher, "status"), "succeeded"));
    count(launchers, "failed", rw_amount(RW_AT(launcher, "status"), "failed"));
    json_object_set_new(rw_json_object_in(mpijob, "status"), "replicaStatuses",
                        json_pack("{so so}", "Launcher", launchers, "Worker", workers));
}

json_t *rw_status_ending(const json_t *object)
{
    return rw_object_condition(object, "Succeeded", true)
               ?: rw_object_condition(object, "Complete", true)
                      ?: rw_object_condition(object, "Failed", true);
}

bool rw_status_has_restarted(const json_t *mpijob)
{
    return rw_json_find(RW_AT(mpijob, "status", "conditions"), "type", RW_RESTARTING) != NULL;
}
