/* What each method of the admin service does. */
#include "common/error.h"
#include "coordinator/api/admin.h"
#include "coordinator/api/apps.h"
#include "coordinator/api/control.h"
#include "coordinator/api/listing.h"
#include "coordinator/api/power.h"
#include "coordinator/api/replies.h"
#include "coordinator/api/service.h"
#include "coordinator/api/submit.h"
#include "coordinator/api/watch.h"

enum {
    LONGEST_WAIT_SECONDS = 60
};

static RwCore *core_of(const RwAdmin *admin)
{
    return rw_engine_core(admin->engine);
}

static void *plan_job(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__PlanJobRequest *asked = call->request;
    const char *owner = *asked->owner != '\0' ? asked->owner : call->user;
    if (asked->request != NULL && asked->request->pods != NULL) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "pods: they cannot be planned for");
        return NULL;
    }
    return rw_core_plan(core_of(admin), owner, asked->request, rw_now(), error);
}

static void *get_job(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__JobRef *asked = call->request;
    return rw_engine_describe(admin->engine, asked->id, error);
}

static void *wait_job(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__WaitJobRequest *asked = call->request;
    const RwJob *job = rw_core_find(core_of(admin), asked->id);
    if (job == NULL || call->timed_out || rw_job_has_ended(job->record) ||
        (asked->until_started && job->record->state == RW__JOB__STATE__RUNNING) ||
        (asked->until_resized && job->record->offer == NULL))
        return rw_engine_describe(admin->engine, asked->id, error);
    double seconds = asked->timeout_seconds > 0 ? asked->timeout_seconds : LONGEST_WAIT_SECONDS;
    return rw_call_park(call, wait_job, MIN(seconds, LONGEST_WAIT_SECONDS));
}

static void *cancel_job(RwAdmin *admin, RwCall *call, GError **error G_GNUC_UNUSED)
{
    const Rw__JobRef *asked = call->request;
    RwJob *job = rw_core_find(core_of(admin), asked->id);
    if (job != NULL)
        rw_core_cancel(core_of(admin), job, rw_now());
    g_ptr_array_add(call->jobs, g_strdup(asked->id));
    return rw_call_commit(call, rw_reply_with_job);
}

/* In one turn, or each job that went would let the next one start. */
static void *cancel_batch(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__BatchRef *asked = call->request;
    const char *owner = *asked->owner != '\0' ? asked->owner : call->user;
    if (!rw_store_check_batch(rw_engine_store(admin->engine), owner, asked->batch, error))
        return NULL;
    g_autoptr(GPtrArray) jobs = rw_core_list(core_of(admin));
    RW_EACH (RwJob, job, jobs) {
        if (rw_job_has_ended(job->record) || !g_str_equal(job->record->owner, owner) ||
            !g_str_equal(rw_job_request(job)->batch, asked->batch))
            continue;
        g_ptr_array_add(call->jobs, g_strdup(job->record->id));
        rw_core_cancel(core_of(admin), job, rw_now());
    }
    return rw_call_commit(call, rw_reply_with_ids);
}

static void *read_log(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__ReadLogRequest *asked = call->request;
    rw_auto Rw__Job *job = rw_engine_describe(admin->engine, asked->id, error);
    if (job == NULL)
        return NULL;
    Rw__LogChunk *chunk = admin->runner->read_log(admin->runner, job, asked->offset, error);
    return chunk != NULL || *error != NULL ? chunk : rw_call_park(call, read_log, 0);
}

static void *get_status(RwAdmin *admin, RwCall *call G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    const RwCluster *cluster = rw_core_cluster(core_of(admin));
    Rw__Status *status = rw_message_copy(admin->status);
    RW_EACH (RwNode, node, cluster->nodes)
        status->nodes_online += node->online;
    return status;
}

static void *stop_once_idle(RwAdmin *admin, RwCall *call, GError **error G_GNUC_UNUSED)
{
    if (rw_core_count(core_of(admin)) > 0)
        return rw_call_park(call, stop_once_idle, 0);
    Rw__StopReply *reply = RW_NEW(stop_reply);
    RW_EACH (char, id, call->jobs)
        RW_APPEND(reply, cancelled, g_strdup(id));
    g_main_loop_quit(admin->loop);
    return reply;
}

static void *stop(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__StopRequest *asked = call->request;
    RwCore *core = core_of(admin);
    size_t unfinished = rw_core_count(core), running = rw_core_cluster(core)->holders->len;
    if (unfinished > 0 && !asked->force) {
        g_set_error(error, RW_ERROR, RW_ERROR_REFUSED,
                    "%zu job%s running and %zu queued; wait, or cancel them with --force", running,
                    running == 1 ? " is" : "s are", unfinished - running);
        return NULL;
    }
    admin->stopping = true;
    g_autoptr(GPtrArray) jobs = rw_core_list(core);
    RW_EACH (RwJob, job, jobs) {
        if (!rw_job_has_ended(job->record))
            g_ptr_array_add(call->jobs, g_strdup(job->record->id));
        rw_core_cancel(core, job, rw_now());
    }
    return rw_call_commit(call, stop_once_idle);
}

const RwMethod rw_admin_methods[] = {
    {"SubmitJob", "POST", "/v1/jobs", rw_method_submit_job},
    {"SubmitBatch", "POST", "/v1/batches", rw_method_submit_batch},
    {"RerunJobs", "POST", "/v1/rerun", rw_method_rerun_jobs},
    {"PlanJob", "POST", "/v1/plan", plan_job},
    {"GetJob", "GET", "/v1/jobs/{id}", get_job},
    {"ListJobs", "GET", "/v1/jobs", rw_method_list_jobs},
    {"WaitJob", "GET", "/v1/jobs/{id}/wait", wait_job},
    {"CancelJob", "POST", "/v1/jobs/{id}/cancel", cancel_job},
    {"CancelBatch", "POST", "/v1/batches/cancel", cancel_batch},
    {"HoldJob", "POST", "/v1/jobs/{id}/hold", rw_method_hold_job},
    {"ReleaseJob", "POST", "/v1/jobs/{id}/release", rw_method_release_job},
    {"SetPriority", "POST", "/v1/jobs/{id}/priority", rw_method_set_priority},
    {"ResizeJob", "POST", "/v1/jobs/{id}/resize", rw_method_resize_job},
    {"ReadLog", "GET", "/v1/jobs/{id}/log", read_log},
    {"ListJobEvents", "GET", "/v1/jobs/{id}/events", rw_method_list_job_events},
    {"Watch", "GET", "/v1/watch", rw_method_watch},
    {"GetHistory", "GET", "/v1/history", rw_method_get_history},
    {"GetUsage", "GET", "/v1/usage", rw_method_get_usage},
    {"ListNodes", "GET", "/v1/nodes", rw_method_list_nodes},
    {"ListApps", "GET", "/v1/apps", rw_method_list_apps},
    {"ImportApps", "POST", "/v1/apps/import", rw_method_import_apps},
    {"ForgetApp", "POST", "/v1/apps/forget", rw_method_forget_app},
    {"DrainNode", "POST", "/v1/nodes/{name}/drain", rw_method_drain_node},
    {"ResumeNode", "POST", "/v1/nodes/{name}/resume", rw_method_resume_node},
    {"GetPower", "GET", "/v1/power", rw_method_get_power},
    {"SetPower", "POST", "/v1/power", rw_method_set_power},
    {"GetStatus", "GET", "/v1/status", get_status},
    {"GetToken", "POST", "/v1/token", rw_method_get_token},
    {"Stop", "POST", "/v1/stop", stop},
    {NULL},
};
