/* wait and cancel. */
#include "common/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

enum {
    FAILURES_NAMED = 10 /* of a batch */
};

static RwClient *open_for(char **ids, const char *batch, GError **error)
{
    if (ids == NULL || !rw_cli_check_selection(ids, batch, error))
        return NULL;
    return rw_client_open(RW_CLIENT_IF_UP, error);
}

/* Calls `method` on each job. One that does not exist is mentioned, and spoils only the status. */
static GPtrArray *call_on_each(RwClient *client, const char *method, char **ids, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(rw_message_free);
    for (; *ids != NULL; ids++) {
        g_autoptr(GError) cause = NULL;
        Rw__Job *job = rw_client_call_on_job(client, method, *ids, &cause);
        if (job != NULL) {
            g_ptr_array_add(jobs, job);
        } else if (cause->code == RW_ERROR_NOT_FOUND) {
            rw_say("%s", cause->message);
        } else {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
    }
    return g_steal_pointer(&jobs);
}

/* Replaces each job with its final state. */
static bool await_each(RwClient *client, GPtrArray *jobs, GError **error)
{
    for (guint i = 0; i < jobs->len; i++) {
        while (!rw_job_has_ended(jobs->pdata[i])) {
            Rw__Job *later = rw_client_await(client, ((Rw__Job *)jobs->pdata[i])->id, false, error);
            if (later == NULL)
                return false;
            RW_REPLACE(jobs->pdata[i], later);
        }
    }
    return true;
}

static GPtrArray *await_ids(RwClient *client, char **ids, GError **error)
{
    g_autoptr(GPtrArray) jobs = call_on_each(client, "GetJob", ids, error);
    if (jobs == NULL || jobs->len < g_strv_length(ids) || !await_each(client, jobs, error))
        return NULL;
    return g_steal_pointer(&jobs);
}

static bool all_ended(const GPtrArray *jobs)
{
    RW_EACH (Rw__Job, job, jobs)
        if (!rw_job_has_ended(job))
            return false;
    return true;
}

/* Jobs may join the batch meanwhile, or be run again. */
static GPtrArray *await_batch(RwClient *client, const char *batch, GError **error)
{
    for (;;) {
        g_autoptr(GPtrArray) jobs = rw_client_list_batch(client, batch, error);
        if (jobs == NULL || all_ended(jobs))
            return g_steal_pointer(&jobs);
        if (!await_each(client, jobs, error))
            return NULL;
    }
}

static guint report_failures(const GPtrArray *jobs, const char *batch)
{
    guint failures = 0;
    RW_EACH (Rw__Job, job, jobs)
        if (job->state != RW__JOB__STATE__SUCCEEDED && (++failures <= FAILURES_NAMED || !batch))
            rw_say("job %s: %s", job->id, job->reason);
    if (failures > 0 && batch != NULL)
        rw_say("%u of %u job%s did not succeed; `rankwise rerun --batch %s` runs those again",
               failures, jobs->len, rw_plural(jobs->len), batch);
    return failures;
}

static int wait_for(char **argv, GError **error)
{
    gboolean json = FALSE;
    g_autofree char *batch = NULL;
    const GOptionEntry options[] = {
        RW_BATCH_OPTION(&batch, "Wait for every job of this batch"),
        RW_JSON_OPTION(&json),
        {NULL},
    };
    char **ids = rw_cli_parse(&rw_command_wait, argv, options, error);
    g_autoptr(RwClient) client = open_for(ids, batch, error);
    if (client == NULL)
        return RW_EXIT_FAILED;
    g_autoptr(GPtrArray) jobs =
        batch != NULL ? await_batch(client, batch, error) : await_ids(client, ids, error);
    if (jobs != NULL && json)
        rw_print_json_array(jobs->pdata, jobs->len);
    return jobs == NULL || report_failures(jobs, batch) > 0;
}

const RwCliCommand rw_command_wait = {
    .name = "wait",
    .operands = "ID...",
    .summary = "Wait until jobs end, and fail unless all of them succeeded",
    .examples = "  rankwise wait 12 13 14 && ./plot.sh\n"
                "  rankwise wait --batch survey\n",
    .most_operands = INT_MAX,
    .run = wait_for,
};

static int cancel_batch(RwClient *client, char *batch, GError **error)
{
    Rw__BatchRef request = RW__BATCH_REF__INIT;
    request.batch = batch;
    rw_auto Rw__JobIds *cancelled = rw_client_call(client, "CancelBatch", &request, error);
    if (cancelled == NULL)
        return RW_EXIT_FAILED;
    /* One listing is far cheaper than a call for each of the many that ended at once. */
    g_autoptr(GPtrArray) jobs = rw_client_list_batch(client, batch, error);
    for (guint i = jobs != NULL ? jobs->len : 0; i-- > 0;)
        if (!((Rw__Job *)jobs->pdata[i])->cancelling)
            g_ptr_array_remove_index_fast(jobs, i);
    return jobs == NULL || !await_each(client, jobs, error);
}

static int cancel(char **argv, GError **error)
{
    g_autofree char *batch = NULL;
    const GOptionEntry options[] = {RW_BATCH_OPTION(&batch, "End every job of this batch"), {NULL}};
    char **ids = rw_cli_parse(&rw_command_cancel, argv, options, error);
    g_autoptr(RwClient) client = open_for(ids, batch, error);
    if (client == NULL)
        return RW_EXIT_FAILED;
    if (batch != NULL)
        return cancel_batch(client, batch, error);

    g_autoptr(GPtrArray) jobs = call_on_each(client, "CancelJob", ids, error);
    if (jobs == NULL || !await_each(client, jobs, error))
        return RW_EXIT_FAILED;
    RW_EACH (Rw__Job, job, jobs)
        if (job->state != RW__JOB__STATE__CANCELLED)
            rw_say("job %s had already %s", job->id,
                   rw_enum_name(&rw__job__state__descriptor, job->state));
    return jobs->len < g_strv_length(ids);
}

const RwCliCommand rw_command_cancel = {
    .name = "cancel",
    .operands = "ID...",
    .summary = "End jobs, and return once their cores are free",
    .examples = "  rankwise cancel 12 13\n"
                "  rankwise cancel --batch survey\n",
    .most_operands = INT_MAX,
    .run = cancel,
};
