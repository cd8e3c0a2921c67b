/* plan. */
#include <fcntl.h>

#include "common/error.h"
#include "common/file.h"
#include "tools/cli/commands.h"
#include "tools/cli/describe.h"
#include "tools/cli/host_files.h"
#include "tools/cli/print.h"

bool rw_plan_arguments_parse(RwPlanArguments *arguments, char **argv, GError **error)
{
    const GOptionEntry options[] = {
        {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &arguments->cluster,
         "Plan for the machines that this YAML file describes", "FILE"},
        {"hostfile", 0, 0, G_OPTION_ARG_FILENAME, &arguments->host_file,
         "Write the nodes as a host file for Open MPI", "OUT"},
        {"rankfile", 0, 0, G_OPTION_ARG_FILENAME, &arguments->rank_file,
         "Write the nodes and cores as a rank file for Open MPI", "OUT"},
        RW_JSON_OPTION(&arguments->json),
        {NULL},
    };
    arguments->job = rw_cli_parse_job(&rw_command_plan, argv, options, error);
    return arguments->job != NULL;
}

void rw_plan_arguments_clear(RwPlanArguments *arguments)
{
    rw_message_free(arguments->job);
    g_free(arguments->cluster);
    g_free(arguments->host_file);
    g_free(arguments->rank_file);
}

/* Does nothing without a path. */
static bool save(const Rw__Plan *plan, const char *path, char *(*format)(const Rw__Plan *),
                 GError **error)
{
    if (path == NULL)
        return true;
    g_autofree char *text = format(plan);
    rw_autofd int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return (fd >= 0 && rw_write_all(fd, text, strlen(text))) ||
           rw_fail_errno(error, "cannot write %s", path);
}

int rw_plan_print(const RwPlanArguments *arguments, const Rw__Plan *plan, GError **error)
{
    if (plan == NULL || !save(plan, arguments->host_file, rw_plan_to_host_file, error) ||
        !save(plan, arguments->rank_file, rw_plan_to_rank_file, error))
        return RW_EXIT_FAILED;
    if (arguments->json)
        rw_print_message(plan);
    else
        rw_describe_plan(plan);
    return 0;
}

/* Found without parsing, which would read the traffic matrix before rankwise-offline does: that may
 * be a pipe. Options end at "--" or at the program; all but --json take a value. */
static bool names_a_cluster(char **argv)
{
    for (argv++; *argv != NULL && **argv == '-' && !g_str_equal(*argv, "--"); argv++) {
        if (g_str_equal(*argv, "--cluster") || g_str_has_prefix(*argv, "--cluster="))
            return true;
        bool complete = g_str_equal(*argv, "--json") || strpbrk(*argv, "=0123456789") != NULL;
        argv += !complete && argv[1] != NULL;
    }
    return false;
}

static int plan(char **argv, GError **error)
{
    if (names_a_cluster(argv))
        return rw_cli_go_offline(argv, error);
    g_autoptr(GError) cause = NULL;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, &cause);
    if (client == NULL && cause->code == RW_ERROR_NOT_FOUND)
        return rw_cli_go_offline(argv, error);

    g_auto(GStrv) untouched = g_strdupv(argv);
    g_auto(RwPlanArguments) arguments = {0};
    if (!rw_plan_arguments_parse(&arguments, argv, error))
        return RW_EXIT_FAILED;
    if (arguments.cluster != NULL)
        return rw_cli_go_offline(untouched, error);
    if (client == NULL) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return RW_EXIT_FAILED;
    }
    Rw__PlanJobRequest request = RW__PLAN_JOB_REQUEST__INIT;
    request.request = arguments.job->request;
    rw_auto Rw__Plan *reply = rw_client_call(client, "PlanJob", &request, error);
    return rw_plan_print(&arguments, reply, error);
}

const RwCliCommand rw_command_plan = {
    .name = "plan",
    .operands = "[-- PROGRAM [ARGUMENT...]]",
    .summary = "Show the size and cores that a job would get, and change nothing",
    .examples = "  rankwise plan -n 2..16\n"
                "  rankwise plan -n 2..16 -- ./solver case.in     using its earlier runs\n"
                "  rankwise plan --cluster site.yaml -n 256 --json\n"
                "  rankwise plan --cluster site.yaml --traffic cg.csv --rankfile ranks\n",
    .most_operands = INT_MAX,
    .run = plan,
};
