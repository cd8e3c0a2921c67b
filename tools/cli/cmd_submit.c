/* submit. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/command.h"
#include "common/launcher.h"
#include "tools/cli/commands.h"

static void add_limits(Rw__Command *command)
{
    for (uint32_t resource = 0; resource < RLIMIT_NLIMITS; resource++) {
        struct rlimit ours;
        if (getrlimit(resource, &ours) < 0)
            continue;
        Rw__Command__Limit *limit = RW_NEW(command__limit);
        limit->resource = resource;
        limit->soft = (int64_t)ours.rlim_cur;
        limit->hard = (int64_t)ours.rlim_max;
        RW_APPEND(command, limits, limit);
    }
}

bool rw_cli_complete_job(Rw__SubmitJobRequest *job, GError **error)
{
    Rw__Command *command = job->command;
    for (char **variable = environ; *variable != NULL; variable++)
        RW_APPEND(command, environment, rw_bytes_from_string(*variable));
    add_limits(command);
    command->has_umask_case = RW__COMMAND__HAS_UMASK_UMASK;
    command->umask = umask(077);
    rw_take_string(&job->key, g_uuid_string_random());
    return rw_command_check(command, error) && rw_launcher_choose(command, error);
}

static int submit(char **argv, GError **error)
{
    rw_auto Rw__SubmitJobRequest *wanted = rw_cli_parse_job(&rw_command_submit, argv, NULL, error);
    if (wanted == NULL || !rw_cli_complete_job(wanted, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_BRING_UP, error);
    rw_auto Rw__Job *job = client ? rw_client_call(client, "SubmitJob", wanted, error) : NULL;
    if (job != NULL)
        puts(job->id);
    return 0;
}

const RwCliCommand rw_command_submit = {
    .name = "submit",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "Queue a job and print its ID; it goes on after you log out",
    .examples = "  id=$(rankwise submit -n 4..32 --time 2h -- ./solver case.in)\n"
                "  rankwise wait $id && rankwise logs $id\n"
                "  rankwise submit -n 8 --launcher none -- ./script.sh\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = submit,
};
