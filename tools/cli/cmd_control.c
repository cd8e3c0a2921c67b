/* hold, release, priority, drain and resume. */
#include "common/options.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

/* Sends the request once for each operand, which it puts in `field`. A refusal is mentioned, and
 * does not spare the rest. */
static int call_for_each(const char *method, const void *request, char **field, char **operands,
                         GError **error)
{
    g_autoptr(RwClient) client = operands ? rw_client_open(RW_CLIENT_IF_UP, error) : NULL;
    int status = 0;
    for (; client != NULL && *operands != NULL; operands++) {
        g_autoptr(GError) cause = NULL;
        rw_set_string(field, *operands);
        rw_message_free(rw_client_call(client, method, request, &cause));
        if (cause != NULL) {
            rw_say("%s", cause->message);
            status = RW_EXIT_FAILED;
        }
    }
    return status;
}

static int call_on_jobs(const RwCliCommand *command, const char *method, char **argv,
                        GError **error)
{
    rw_auto Rw__JobRef *job = RW_NEW(job_ref);
    return call_for_each(method, job, &job->id, rw_cli_parse(command, argv, NULL, error), error);
}

static int call_on_nodes(const RwCliCommand *command, const char *method, char **argv,
                         GError **error)
{
    rw_auto Rw__NodeRef *node = RW_NEW(node_ref);
    return call_for_each(method, node, &node->name, rw_cli_parse(command, argv, NULL, error),
                         error);
}

static int hold(char **argv, GError **error)
{
    return call_on_jobs(&rw_command_hold, "HoldJob", argv, error);
}

const RwCliCommand rw_command_hold = {
    .name = "hold",
    .operands = "ID...",
    .summary = "Keep waiting jobs from starting, and resizable ones at their size",
    .examples = "  rankwise hold 12 13\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = hold,
};

static int release(char **argv, GError **error)
{
    return call_on_jobs(&rw_command_release, "ReleaseJob", argv, error);
}

const RwCliCommand rw_command_release = {
    .name = "release",
    .operands = "ID...",
    .summary = "Let held jobs start, or be resized",
    .examples = "  rankwise release 12 13\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = release,
};

static int priority(char **argv, GError **error)
{
    rw_auto Rw__SetPriorityRequest *request = RW_NEW(set_priority_request);
    request->priority = INT32_MIN;
    const GOptionEntry options[] = {
        {"to", 0, 0, G_OPTION_ARG_INT, &request->priority, "From -100 to 100; higher goes first",
         "N"},
        {NULL},
    };
    char **ids = rw_cli_parse(&rw_command_priority, argv, options, error);
    if (ids != NULL && request->priority == INT32_MIN)
        return rw_fail_usage(error, "missing --to N");
    if (ids != NULL && ABS(request->priority) > RW_MAX_PRIORITY)
        return rw_fail_usage(error, "--to: not between %d and %d", -RW_MAX_PRIORITY,
                             RW_MAX_PRIORITY);
    return call_for_each("SetPriority", request, &request->id, ids, error);
}

const RwCliCommand rw_command_priority = {
    .name = "priority",
    .operands = "--to N ID...",
    .summary = "Change the priority of waiting jobs",
    .examples = "  rankwise priority --to 10 12\n"
                "  rankwise priority --to -5 13 14\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = priority,
};

static int drain(char **argv, GError **error)
{
    return call_on_nodes(&rw_command_drain, "DrainNode", argv, error);
}

const RwCliCommand rw_command_drain = {
    .name = "drain",
    .operands = "NODE...",
    .summary = "Start no more jobs on nodes; those that are there run to their end",
    .examples = "  rankwise drain $(hostname)\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = drain,
};

static int resume(char **argv, GError **error)
{
    return call_on_nodes(&rw_command_resume, "ResumeNode", argv, error);
}

const RwCliCommand rw_command_resume = {
    .name = "resume",
    .operands = "NODE...",
    .summary = "Open drained nodes to jobs again",
    .examples = "  rankwise resume $(hostname)\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = resume,
};
