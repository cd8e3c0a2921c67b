#include "coordinator/api/control.h"

#include "common/error.h"
#include "coordinator/api/replies.h"
#include "coordinator/core/admit.h"
#include "coordinator/core/resize/resize.h"
#include "coordinator/engine/summary.h"

static RwJob *find_waiting(RwAdmin *admin, const char *id, GError **error)
{
    rw_auto Rw__Job *shown = rw_engine_describe(admin->engine, id, error);
    if (shown == NULL)
        return NULL;
    if (shown->state == RW__JOB__STATE__QUEUED)
        return rw_core_find(rw_engine_core(admin->engine), id);
    g_set_error(error, RW_ERROR, RW_ERROR_REFUSED, "job %s is no longer waiting: its state is %s",
                id, rw_enum_name(&rw__job__state__descriptor, shown->state));
    return NULL;
}

static void *commit(RwCall *call, const char *id)
{
    g_ptr_array_add(call->jobs, g_strdup(id));
    return rw_call_commit(call, rw_reply_with_job);
}

static void hold(const RwCall *call, RwJob *job)
{
    RwCore *core = rw_engine_core(call->admin->engine);
    if (call->is_operator)
        rw_core_impose_hold(core, job, rw_now());
    else
        rw_core_hold(core, job, true, rw_now());
}

void *rw_method_hold_job(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__JobRef *asked = call->request;
    RwJob *job = rw_core_find(rw_engine_core(admin->engine), asked->id);
    if (job == NULL || rw_job_request(job)->resizable == RW__REQUEST__RESIZABLE__NO)
        job = find_waiting(admin, asked->id, error);
    if (job == NULL)
        return NULL;
    hold(call, job);
    return commit(call, asked->id);
}

void *rw_method_release_job(RwAdmin *admin, RwCall *call, GError **error G_GNUC_UNUSED)
{
    const Rw__JobRef *asked = call->request;
    RwCore *core = rw_engine_core(admin->engine);
    RwJob *job = rw_core_find(core, asked->id);
    if (job != NULL)
        rw_core_hold(core, job, false, rw_now());
    return commit(call, asked->id);
}

void *rw_method_set_priority(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__SetPriorityRequest *asked = call->request;
    RwJob *job =
        rw_admit_priority(asked->priority, error) ? find_waiting(admin, asked->id, error) : NULL;
    if (job == NULL)
        return NULL;
    (call->is_operator ? rw_core_impose_priority : rw_core_prioritize)(
        rw_engine_core(admin->engine), job, asked->priority, rw_now());
    return commit(call, asked->id);
}

static bool offer_size(RwCore *core, RwJob *job, uint32_t ranks, GError **error)
{
    if (job == NULL)
        return rw_fail(error, RW_ERROR_REFUSED, "it has ended");
    if (job->record->offer != NULL && job->record->offer->ranks == ranks)
        return true;
    return ranks == job->record->ranks
               ? rw_resize_check(job, error)
               : rw_core_offer_resize(core, job, ranks, NULL, "asked for", rw_now(), error);
}

void *rw_method_resize_job(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__ResizeJobRequest *asked = call->request;
    RwCore *core = rw_engine_core(admin->engine);
    RwJob *job = rw_core_find(core, asked->id);
    rw_auto Rw__Job *known = rw_engine_describe(admin->engine, asked->id, error);
    if (known == NULL)
        return NULL;
    if (!offer_size(core, job, asked->ranks, error)) {
        g_prefix_error(error, "cannot resize job %s: ", asked->id);
        return NULL;
    }
    hold(call, job);
    return commit(call, asked->id);
}

static void *set_drained(RwAdmin *admin, const Rw__NodeRef *asked, bool drained, GError **error)
{
    RwNode *node = rw_engine_find_node(admin->engine, asked->name, error);
    if (node == NULL ||
        !rw_store_set_drained(rw_engine_store(admin->engine), node->name, drained, error))
        return NULL;
    rw_cluster_set_drained(rw_core_cluster(rw_engine_core(admin->engine)), node->name, drained);
    rw_engine_touch(admin->engine);
    return rw_summarize_node(node, rw_now());
}

void *rw_method_drain_node(RwAdmin *admin, RwCall *call, GError **error)
{
    return set_drained(admin, call->request, true, error);
}

void *rw_method_resume_node(RwAdmin *admin, RwCall *call, GError **error)
{
    return set_drained(admin, call->request, false, error);
}
