/* jobs, show and logs. */
#include <stdio.h>

#include "common/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/describe.h"
#include "tools/cli/print.h"

static void add_row(RwTable *table, const Rw__Job *job)
{
    const Rw__Request *request = job->request;
    rw_table_add(table, "%s", job->id);
    rw_table_add(table, "%s", rw_enum_name(&rw__job__state__descriptor, job->state));
    rw_table_add(table, "%s", request->app);
    if (job->ranks > 0 || request->min_ranks == request->max_ranks)
        rw_table_add(table, "%u", job->ranks ?: request->min_ranks);
    else
        rw_table_add(table, "%u..%u", request->min_ranks, request->max_ranks);
    rw_table_add(table, "%s", rw_duration_text(rw_job_elapsed(job)).text);
    rw_table_add(table, "%s", job->cancelling ? "being cancelled" : job->reason);
}

/* Returns an array of Rw__Job. */
static GPtrArray *fetch_jobs(RwClient *client, bool all, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(rw_message_free);
    rw_auto Rw__ListJobsRequest *request = RW_NEW(list_jobs_request);
    request->all = all;
    do {
        rw_auto Rw__JobList *page = rw_client_call(client, "ListJobs", request, error);
        if (page == NULL)
            return NULL;
        for (size_t i = 0; i < page->n_jobs; i++)
            g_ptr_array_add(jobs, g_steal_pointer(&page->jobs[i]));
        rw_set_string(&request->after, page->next);
    } while (*request->after != '\0');
    return g_steal_pointer(&jobs);
}

static int jobs(char **argv, GError **error)
{
    gboolean all = FALSE, json = FALSE;
    const GOptionEntry options[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "With finished jobs"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    if (!rw_cli_parse(&rw_command_jobs, argv, options, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    g_autoptr(GPtrArray) found = client != NULL ? fetch_jobs(client, all, error) : NULL;
    if (found == NULL)
        return RW_EXIT_FAILED;

    if (json) {
        rw_print_json_array(found->pdata, found->len);
        return 0;
    }
    RwTable *table = rw_table_new("ID\tSTATE\tAPP\tRANKS\tTIME\tREASON");
    RW_EACH (Rw__Job, job, found)
        add_row(table, job);
    rw_table_print(table);
    return 0;
}

const RwCliCommand rw_command_jobs = {
    .name = "jobs",
    .summary = "List running and waiting jobs, with the reason for each wait",
    .examples = "  rankwise jobs\n"
                "  rankwise jobs --all --json | jq -r '.[] | select(.state == \"failed\") | .id'\n",
    .run = jobs,
};

static int show(char **argv, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {RW_JSON_OPTION(&json), {NULL}};
    char **ids = rw_cli_parse(&rw_command_show, argv, options, error);
    g_autoptr(RwClient) client = ids != NULL ? rw_client_open(RW_CLIENT_IF_UP, error) : NULL;
    rw_auto Rw__Job *job = client ? rw_client_call_on_job(client, "GetJob", ids[0], error) : NULL;
    if (job != NULL && json)
        rw_print_json(rw_json_from_message(job));
    else if (job != NULL)
        rw_describe_job(job);
    return 0;
}

const RwCliCommand rw_command_show = {
    .name = "show",
    .operands = "ID",
    .summary = "Show a job: its state, why it got its size, and the cores of each rank",
    .examples = "  rankwise show 12\n"
                "  rankwise show 12 --json | jq .placement\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = show,
};

/* Copies what there is from the request's offset on, to `kept` or, if that is NULL, to our output.
 */
static bool copy_log(RwClient *client, Rw__ReadLogRequest *request, GByteArray *kept,
                     GError **error)
{
    for (;;) {
        rw_auto Rw__LogChunk *chunk = rw_client_call(client, "ReadLog", request, error);
        if (chunk == NULL || chunk->data.len == 0)
            return chunk != NULL;
        request->offset += chunk->data.len;
        if (kept != NULL)
            g_byte_array_append(kept, chunk->data.data, (guint)chunk->data.len);
        else if (fwrite(chunk->data.data, chunk->data.len, 1, stdout) != 1 || fflush(stdout) != 0)
            return true; /* reported at exit, like any failed write */
    }
}

static int logs(char **argv, GError **error)
{
    gboolean follow = FALSE, json = FALSE;
    const GOptionEntry options[] = {
        {"follow", 'f', 0, G_OPTION_ARG_NONE, &follow, "Go on until the job ends"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    char **ids = rw_cli_parse(&rw_command_logs, argv, options, error);
    g_autoptr(RwClient) client = ids != NULL ? rw_client_open(RW_CLIENT_IF_UP, error) : NULL;
    if (client == NULL)
        return RW_EXIT_FAILED;

    g_autoptr(GByteArray) kept = json ? g_byte_array_new() : NULL;
    Rw__ReadLogRequest request = RW__READ_LOG_REQUEST__INIT;
    request.id = ids[0];
    while (copy_log(client, &request, kept, error) && follow) {
        rw_auto Rw__Job *job = rw_client_await(client, ids[0], false, error);
        if (job == NULL)
            break;
        follow = !rw_job_has_ended(job);
    }
    if (json && *error == NULL) {
        Rw__LogChunk whole = RW__LOG_CHUNK__INIT;
        whole.data = (ProtobufCBinaryData){kept->len, kept->data};
        rw_print_json(rw_json_from_message(&whole));
    }
    return 0;
}

const RwCliCommand rw_command_logs = {
    .name = "logs",
    .operands = "ID",
    .summary = "Print a job's standard output and error",
    .examples = "  rankwise logs 12\n"
                "  rankwise logs --follow 12\n",
    .least_operands = 1,
    .most_operands = 1,
    .run = logs,
};
