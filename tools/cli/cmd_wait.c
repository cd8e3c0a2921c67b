/* wait and cancel. */
#include "common/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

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

static int wait_for(char **argv, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {RW_JSON_OPTION(&json), {NULL}};
    char **ids = rw_cli_parse(&rw_command_wait, argv, options, error);
    g_autoptr(RwClient) client = ids != NULL ? rw_client_open(RW_CLIENT_IF_UP, error) : NULL;
    g_autoptr(GPtrArray) jobs = client != NULL ? call_on_each(client, "GetJob", ids, error) : NULL;
    if (jobs == NULL || jobs->len < g_strv_length(ids) || !await_each(client, jobs, error))
        return RW_EXIT_FAILED;

    int status = 0;
    RW_EACH (Rw__Job, job, jobs) {
        if (job->state != RW__JOB__STATE__SUCCEEDED) {
            rw_say("job %s: %s", job->id, job->reason);
            status = RW_EXIT_FAILED;
        }
    }
    if (json)
        rw_print_json_array(jobs->pdata, jobs->len);
    return status;
}

const RwCliCommand rw_command_wait = {
    .name = "wait",
    .operands = "ID...",
    .summary = "Wait until jobs end, and fail unless all of them succeeded",
    .examples = "  rankwise wait 12 13 14 && ./plot.sh\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = wait_for,
};

static int cancel(char **argv, GError **error)
{
    char **ids = rw_cli_parse(&rw_command_cancel, argv, NULL, error);
    g_autoptr(RwClient) client = ids != NULL ? rw_client_open(RW_CLIENT_IF_UP, error) : NULL;
    g_autoptr(GPtrArray) jobs =
        client != NULL ? call_on_each(client, "CancelJob", ids, error) : NULL;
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
    .examples = "  rankwise cancel 12 13\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = cancel,
};
