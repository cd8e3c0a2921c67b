#include "tools/cli/arguments.h"

#include "common/command.h"
#include "common/error.h"
#include "common/options.h"
#include "common/traffic.h"
#include "tools/cli/image_options.h"
#include "tools/cli/script.h"

#define usage_error(error, ...) ((void)rw_fail_usage(error, __VA_ARGS__), NULL)

static void describe(GOptionContext *context, const RwCliCommand *command,
                     const GOptionEntry *options)
{
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, options ?: (GOptionEntry[]){{NULL}}, NULL);
}

static char **parse(GOptionContext *context, const RwCliCommand *command, char **argv,
                    GError **error)
{
    int count = (int)g_strv_length(argv);
    if (!g_option_context_parse(context, &count, &argv, error))
        return NULL;
    argv[count] = NULL;
    char **operands = argv + (g_strcmp0(argv[1], "--") == 0 ? 2 : 1);
    count = (int)g_strv_length(operands);
    if (count < command->least_operands)
        return usage_error(error, "missing %s", command->operands);
    if (count > command->most_operands)
        return usage_error(error, "unexpected argument '%s'", operands[command->most_operands]);
    return operands;
}

char **rw_cli_parse(const RwCliCommand *command, char **argv, const GOptionEntry *options,
                    GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    describe(context, command, options);
    return parse(context, command, argv, error);
}

bool rw_cli_check_selection(char **ids, const char *batch, GError **error)
{
    if (batch == NULL)
        return *ids != NULL || rw_fail_usage(error, "missing ID..., or --batch NAME");
    if (*batch == '\0')
        return rw_fail_usage(error, "--batch: the value is empty");
    return *ids == NULL || rw_fail_usage(error, "give either IDs or --batch");
}

static const RwRequestOption *find_option(const char *flag)
{
    for (const RwRequestOption *option = rw_request_options; option->name != NULL; option++)
        if (flag[1] == '-' ? g_str_equal(flag + 2, option->name) : flag[1] == option->letter)
            return option;
    return NULL;
}

static gboolean take_option(const char *flag, const char *value, gpointer data, GError **error)
{
    Rw__SubmitJobRequest *job = data;
    const RwRequestOption *option = find_option(flag);
    g_autoptr(GError) cause = NULL;
    if (option != NULL)
        option->parse(job->request, value, &cause);
    else if (g_str_equal(flag, "--traffic"))
        RW_REPLACE(job->request->traffic, rw_traffic_load(value, &cause));
    else
        rw_enum_parse(&rw__command__launcher__descriptor, value, (int *)&job->command->launcher,
                      &cause);
    if (cause != NULL)
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s: %s", flag,
                    cause->message);
    return cause == NULL;
}

static void add_job_option(GOptionGroup *group, const RwRequestOption *option)
{
    /* As a file name, a value reaches us unconverted, whatever the locale. */
    const GOptionEntry entries[] = {{option->name, option->letter, G_OPTION_FLAG_FILENAME,
                                     G_OPTION_ARG_CALLBACK, take_option, option->help,
                                     option->value},
                                    {NULL}};
    g_option_group_add_entries(group, entries);
}

static bool takes_value(const char *flag, const GOptionEntry *options)
{
    if (flag[1] == '\0')
        return false;
    for (; options != NULL && options->long_name != NULL; options++)
        if (flag[1] == '-' ? g_str_equal(flag + 2, options->long_name)
                           : flag[1] == options->short_name)
            return options->arg != G_OPTION_ARG_NONE;
    return find_option(flag) != NULL ||
           g_strv_contains((const char *[]){"--launcher", "--traffic", "--image", "--mount", NULL},
                           flag);
}

/* Hands that are used to mpirun and srun type "-np 4" and "-n4", which GOption does not take. */
static void respell_ranks(char **argv, const GOptionEntry *options)
{
    for (argv++; *argv != NULL && **argv == '-' && !g_str_equal(*argv, "--"); argv++) {
        if (g_str_equal(*argv, "-np") || g_str_equal(*argv, "--np")) {
            *argv = "-n";
        } else if (g_str_has_prefix(*argv, "-n") && g_ascii_isdigit((*argv)[2])) {
            g_autofree char *spelled = g_strconcat("--ranks=", *argv + 2, NULL);
            *argv = (char *)g_intern_string(spelled);
        }
        if (takes_value(*argv, options) && argv[1] != NULL)
            argv++;
    }
}

Rw__SubmitJobRequest *rw_cli_parse_job(const RwCliCommand *command, char **argv,
                                       const GOptionEntry *options, GError **error)
{
    static const RwRequestOption launcher = {
        "launcher", 0, "KIND",
        "openmpi, mpich, or none to run PROGRAM once (default: its own MPI; none with #SBATCH)"};
    /* Not among the request's options, since an annotation must not make anyone read a file. */
    static const RwRequestOption traffic = {
        "traffic", 0, "MATRIX.csv", "Bytes that each rank sends to each other (default: learned)"};
    rw_auto Rw__SubmitJobRequest *job = RW_NEW(submit_job_request);
    job->request = RW_NEW(request);
    job->command = RW_NEW(command);

    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    GOptionGroup *group = g_option_group_new("job", "", "", job, NULL);
    for (const RwRequestOption *option = rw_request_options; option->name != NULL; option++)
        add_job_option(group, option);
    add_job_option(group, &traffic);
    add_job_option(group, &launcher);
    g_option_group_add_entries(group, rw_image_options);
    g_option_context_set_main_group(context, group);
    g_option_context_set_strict_posix(context, TRUE);
    describe(context, command, options);
    respell_ranks(argv, options);
    char **words = parse(context, command, argv, error);
    if (words == NULL || !rw_image_options_check(job->command, error))
        return NULL;

    g_autofree char *directory = get_current_dir_name();
    if (directory == NULL) {
        rw_set_errno_error(error, "cannot find the current directory");
        return NULL;
    }
    job->command->directory = rw_bytes_from_string(directory);
    for (; *words != NULL; words++)
        RW_APPEND(job->command, arguments, rw_bytes_from_string(*words));
    if (!rw_cli_adopt_script(job, error))
        return NULL;
    rw_command_complete_request(job->command, job->request);
    return g_steal_pointer(&job);
}

int rw_cli_blame_usage(GError **error)
{
    (*error)->domain = G_OPTION_ERROR;
    (*error)->code = G_OPTION_ERROR_BAD_VALUE;
    return RW_EXIT_USAGE;
}
