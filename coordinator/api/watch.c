#include "coordinator/api/watch.h"

static const double LONGEST_WAIT_SECONDS = 60;
/* Samples and estimates change without a turn of the engine. */
static const double LOOK_SECONDS = 0.25;

static void *await_change(RwAdmin *admin, RwCall *call, GError **error G_GNUC_UNUSED)
{
    Rw__WatchRequest *asked = call->request;
    if (call->timed_out)
        asked->timeout_seconds -= LOOK_SECONDS;
    call->timed_out = false;
    if (asked->timeout_seconds > 0 && !rw_view_has_changed(admin->view, asked->cursor))
        return rw_call_park(call, await_change, CLAMP(asked->timeout_seconds, 1e-3, LOOK_SECONDS));
    Rw__Changes *changes = rw_view_read(admin->view, asked->cursor);
    changes->simulated = admin->status->simulated;
    return changes;
}

/* The view is made for the first watcher, so that it costs nothing where nobody looks. */
void *rw_method_watch(RwAdmin *admin, RwCall *call, GError **error)
{
    Rw__WatchRequest *asked = call->request;
    if (!(asked->timeout_seconds > 0 && asked->timeout_seconds < LONGEST_WAIT_SECONDS))
        asked->timeout_seconds = LONGEST_WAIT_SECONDS;
    if (admin->view == NULL)
        admin->view = rw_view_new(admin->engine);
    return await_change(admin, call, error);
}

void *rw_method_list_job_events(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__JobRef *asked = call->request;
    rw_auto Rw__Job *job = rw_engine_describe(admin->engine, asked->id, error);
    Rw__JobEventList *list =
        job != NULL ? rw_store_read_events(rw_engine_store(admin->engine), job->id, error) : NULL;
    if (list == NULL)
        return NULL;
    /* The stored command has the job's environment, and the published one does not. */
    RW_EACH_FIELD (Rw__JobEvent, event, list, events)
        if (event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED)
            RW_REPLACE(event->submitted->command, rw_message_copy(job->command));
    return list;
}

void *rw_method_get_history(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__HistoryRequest *asked = call->request;
    if (*asked->node != '\0' && rw_engine_find_node(admin->engine, asked->node, error) == NULL)
        return NULL;
    return rw_history_read(rw_engine_history(admin->engine), asked->node);
}
