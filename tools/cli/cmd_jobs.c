/* jobs, show and logs. */
#include <stdio.h>

#include "common/array.h"
#include "common/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/describe.h"
#include "tools/cli/moment.h"
#include "tools/cli/print.h"

static void add_row(RwTable *table, const Rw__Job *job, bool with_name, bool with_batch)
{
    const Rw__Request *request = job->request;
    g_autofree char *name = rw_job_cluster_name(job);
    rw_table_add(table, "%s", job->id);
    if (with_name)
        rw_table_add(table, "%s", name ?: "");
    rw_table_add(table, "%s", rw_enum_name(&rw__job__state__descriptor, job->state));
    rw_table_add(table, "%s", request->app);
    if (with_batch && rw_array_is_member(request))
        rw_table_add(table, "%s[%u]", request->batch, request->array_index);
    else if (with_batch)
        rw_table_add(table, "%s", request->batch);
    if (job->ranks > 0 || request->min_ranks == request->max_ranks)
        rw_table_add(table, "%u", job->ranks ?: request->min_ranks);
    else
        rw_table_add(table, "%u..%u", request->min_ranks, request->max_ranks);
    rw_table_add(table, "%s", rw_duration_text(rw_job_elapsed(job)).text);
    rw_table_add(table, "%s", job->cancelling ? "being cancelled" : job->reason);
}

static void print_jobs(const GPtrArray *jobs)
{
    bool with_batch = false;
    RW_EACH (Rw__Job, job, jobs)
        with_batch = with_batch || *job->request->batch != '\0';
    bool with_name = g_getenv(RW_RELAY_VARIABLE) != NULL;
    g_autofree char *header =
        g_strconcat("ID", with_name ? "\tNAME" : "", "\tSTATE\tAPP", with_batch ? "\tBATCH" : "",
                    "\tRANKS\tTIME\tREASON", NULL);
    RwTable *table = rw_table_new(header);
    RW_EACH (Rw__Job, job, jobs)
        add_row(table, job, with_name, with_batch);
    rw_table_print(table);
}

static void print_states(const GPtrArray *jobs)
{
    const ProtobufCEnumDescriptor *states = &rw__job__state__descriptor;
    const char *separator = "\n";
    for (unsigned i = 0; i < states->n_values; i++) {
        int state = states->values[i].value;
        guint count = 0;
        RW_EACH (Rw__Job, job, jobs)
            count += (int)job->state == state;
        if (count > 0) {
            printf("%s%u %s", separator, count, rw_enum_name(states, state));
            separator = ", ";
        }
    }
    putchar('\n');
}

/* As typed, or NULL. */
typedef struct {
    char *batch, *states, *owners, *app, *since;
} Filters;

static bool read_name(char **field, const char *flag, const char *text, GError **error)
{
    rw_set_string(field, text ?: "");
    return text == NULL || *text != '\0' || rw_fail_usage(error, "%s: the value is empty", flag);
}

/* An empty list is one empty item, so that an unset variable does not select every job. */
static GStrv split_list(const char *list)
{
    return g_strcmp0(list, "") == 0 ? g_strdupv((char *[]){"", NULL})
                                    : g_strsplit(list ?: "", ",", -1);
}

static bool read_filters(Rw__ListJobsRequest *request, const Filters *typed, GError **error)
{
    g_auto(GStrv) states = split_list(typed->states);
    g_auto(GStrv) owners = split_list(typed->owners);
    for (char **name = states; *name != NULL; name++) {
        int state;
        g_autoptr(GError) cause = NULL;
        if (!rw_enum_parse(&rw__job__state__descriptor, *name, &state, &cause))
            return rw_fail_usage(error, "--state: %s", cause->message);
        RW_APPEND(request, states, state);
    }
    for (char **name = owners; *name != NULL; name++)
        RW_APPEND(request, owners, g_utf8_make_valid(*name, -1));
    return read_name(&request->batch, "--batch", typed->batch, error) &&
           read_name(&request->app, "--app", typed->app, error) &&
           rw_cli_parse_moment("--since", typed->since, &request->since, error);
}

static int jobs(char **argv, GError **error)
{
    static Filters typed;
    gboolean json = FALSE;
    rw_auto Rw__ListJobsRequest *request = RW_NEW(list_jobs_request);
    const GOptionEntry options[] = {
        {"all", 'a', 0, G_OPTION_ARG_NONE, &request->all, "With finished jobs"},
        RW_BATCH_OPTION(&typed.batch, "The jobs of this batch, finished or not"),
        {"state", 's', 0, G_OPTION_ARG_FILENAME, &typed.states,
         "Only these, of queued, starting, running, succeeded, failed, cancelled", "STATE,..."},
        {"owner", 'u', 0, G_OPTION_ARG_FILENAME, &typed.owners,
         "Only those of these users, or namespaces", "NAME,..."},
        {"app", 0, 0, G_OPTION_ARG_FILENAME, &typed.app, "Only those of this app", "NAME"},
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &typed.since,
         "With jobs that ended since: " RW_MOMENT_HELP, "TIME"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    if (!rw_cli_parse(&rw_command_jobs, argv, options, error) ||
        !read_filters(request, &typed, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    g_autoptr(GPtrArray) found =
        client != NULL ? rw_client_list_jobs(client, request, error) : NULL;
    if (found == NULL)
        return RW_EXIT_FAILED;

    if (json) {
        rw_print_json_array(found->pdata, found->len);
        return 0;
    }
    print_jobs(found);
    if (typed.batch != NULL)
        print_states(found);
    return 0;
}

const RwCliCommand rw_command_jobs = {
    .name = "jobs",
    .summary = "List running and waiting jobs, with the reason for each wait",
    .examples = "  rankwise jobs\n"
                "  rankwise jobs --batch survey\n"
                "  rankwise jobs --state failed --since 2d --json | jq -r '.[].id'\n",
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
        rw_print_message(job);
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
        if (chunk->skipped > 0)
            rw_say("%s of this log were dropped here, to keep it within its limit",
                   rw_bytes_text(chunk->skipped).text);
        request->offset += chunk->skipped + chunk->data.len;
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
        rw_print_message(&whole);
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
