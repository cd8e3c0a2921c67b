#include "coordinator/api/replies.h"

void *rw_reply_with_job(RwAdmin *admin, RwCall *call, GError **error)
{
    return rw_engine_describe(admin->engine, call->jobs->pdata[0], error);
}

void *rw_reply_with_ids(RwAdmin *admin, RwCall *call, GError **error G_GNUC_UNUSED)
{
    rw_auto Rw__Job *first = call->jobs->len > 0 ? rw_reply_with_job(admin, call, NULL) : NULL;
    Rw__JobIds *reply = RW_NEW(job_ids);
    if (first != NULL)
        rw_set_string(&reply->batch, first->request->batch);
    RW_EACH (char, id, call->jobs)
        RW_APPEND(reply, ids, g_strdup(id));
    return reply;
}
