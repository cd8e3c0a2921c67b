/* submit and rerun. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/array.h"
#include "common/command.h"
#include "common/error.h"
#include "common/launcher.h"
#include "tools/cli/batch.h"
#include "tools/cli/commands.h"
#include "tools/cli/job_file.h"
#include "tools/cli/print.h"
#include "tools/cli/script.h"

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

void rw_cli_add_context(Rw__Command *command)
{
    for (char **variable = environ; *variable != NULL; variable++)
        RW_APPEND(command, environment, rw_bytes_from_string(*variable));
    add_limits(command);
    command->has_umask_case = RW__COMMAND__HAS_UMASK_UMASK;
    command->umask = umask(077);
}

bool rw_cli_complete_job(Rw__SubmitJobRequest *job, GError **error)
{
    rw_cli_add_context(job->command);
    rw_take_string(&job->key, g_uuid_string_random());
    return rw_command_check(job->command, error) && rw_launcher_choose(job->command, error);
}

/* A command line, or one joined with a line of its job file. */
typedef struct {
    Rw__SubmitJobRequest *job;
    char *array, *file;
} Wish;

static void wish_clear(Wish *wish)
{
    rw_message_free(wish->job);
    g_free(wish->array);
    g_free(wish->file);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Wish, wish_clear)

/* `more` may be NULL. Its options override those in `argv`. */
static bool parse(Wish *wish, char **argv, char **more, GError **error)
{
    const GOptionEntry options[] = {
        {"array", 0, 0, G_OPTION_ARG_STRING, &wish->array,
         "A job for each index, such as 1-500, or 1-500%20 for 20 at a time", "INDEXES"},
        {"file", 'f', 0, G_OPTION_ARG_FILENAME, &wish->file,
         "A job for each line: its options and program. Options given here are defaults", "FILE"},
        {NULL},
    };
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (; *argv != NULL; argv++)
        g_ptr_array_add(words, *argv);
    for (; more != NULL && *more != NULL; more++)
        g_ptr_array_add(words, *more);
    wish->job = rw_cli_parse_job(&rw_command_submit, (char **)words->pdata, options, error);
    const Rw__Script__Slurm *slurm =
        wish->job != NULL ? rw_command_slurm(wish->job->command) : NULL;
    if (wish->array == NULL && slurm != NULL && *slurm->array != '\0')
        wish->array = g_strdup(slurm->array);
    if (wish->job == NULL || wish->array == NULL)
        return wish->job != NULL;

    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) indexes = rw_array_parse(wish->array, &(uint32_t){0}, &cause);
    return indexes != NULL || rw_fail_usage(error, "--array: %s", cause->message);
}

typedef struct {
    char **argv;
    const char *path;
    Rw__SubmitBatchRequest *batch;
} Reading;

static bool add_line(char **words, const char *label, void *data, GError **error)
{
    const Reading *reading = data;
    g_auto(Wish) wish = {0};
    if (!parse(&wish, reading->argv, words, error))
        return false;
    if (g_strcmp0(wish.file, reading->path) != 0)
        return rw_fail(error, RW_ERROR_INVALID, "a job file cannot name another");
    if (reading->batch->n_entries == RW_MAX_BATCH_JOBS)
        return rw_fail(error, RW_ERROR_INVALID, "over %d jobs", RW_MAX_BATCH_JOBS);
    return rw_batch_add(reading->batch, wish.job, wish.array, label, error);
}

static void print_ids(const Rw__JobIds *jobs)
{
    RW_EACH_FIELD (char, id, jobs, ids)
        puts(id);
}

static void submit_batch(const Wish *wish, char **argv, GError **error)
{
    rw_auto Rw__SubmitBatchRequest *batch = rw_batch_new();
    Reading reading = {argv, wish->file, batch};
    if (wish->file != NULL ? !rw_job_file_read(wish->file, add_line, &reading, error)
                           : !rw_batch_add(batch, wish->job, wish->array, "", error))
        return;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_BRING_UP, error);
    rw_auto Rw__JobIds *jobs = client ? rw_client_call(client, "SubmitBatch", batch, error) : NULL;
    if (jobs == NULL)
        return;
    print_ids(jobs);
    fflush(stdout);
    if (*batch->entries[0]->request->batch == '\0')
        rw_say("the batch is called %s", jobs->batch);
}

static void submit_one(Rw__SubmitJobRequest *wanted, GError **error)
{
    if (!rw_cli_complete_job(wanted, error))
        return;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_BRING_UP, error);
    rw_auto Rw__Job *job = client ? rw_client_call(client, "SubmitJob", wanted, error) : NULL;
    if (job != NULL)
        puts(job->id);
}

static bool check_source(const Wish *wish, GError **error)
{
    bool has_program = wish->job->command->n_arguments > 0;
    if (wish->file == NULL)
        return has_program || rw_fail_usage(error, "missing %s", rw_command_submit.operands);
    return !has_program || rw_fail_usage(error, "with --file, each line names its own program");
}

static int submit(char **argv, GError **error)
{
    g_auto(Wish) wish = {0};
    if (!parse(&wish, argv, NULL, error) || !check_source(&wish, error))
        return RW_EXIT_FAILED;
    if (wish.array != NULL || wish.file != NULL)
        submit_batch(&wish, argv, error);
    else
        submit_one(wish.job, error);
    return 0;
}

const RwCliCommand rw_command_submit = {
    .name = "submit",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "Queue a job, or many, and print each ID; they go on after you log out",
    .examples = "  id=$(rankwise submit -n 4..32 --time 2h -- ./solver case.in)\n"
                "  rankwise wait $id && rankwise logs $id\n"
                "  rankwise submit -n 8 --launcher none -- ./script.sh\n"
                "  rankwise submit job.sbatch\n"
                "  rankwise submit --batch survey --array 1-500%20 -n 4..32 -- ./rtm shot{index}\n"
                "  rankwise submit --after-batch survey -n 8 -- ./stack\n"
                "  rankwise submit --file jobs.txt\n",
    .most_operands = INT_MAX,
    .run = submit,
};

static int rerun(char **argv, GError **error)
{
    g_autofree char *batch = NULL;
    const GOptionEntry options[] = {
        RW_BATCH_OPTION(&batch, "Every job of this batch that failed or was cancelled"),
        {NULL},
    };
    char **ids = rw_cli_parse(&rw_command_rerun, argv, options, error);
    if (ids == NULL || !rw_cli_check_selection(ids, batch, error))
        return RW_EXIT_FAILED;
    Rw__RerunJobsRequest request = RW__RERUN_JOBS_REQUEST__INIT;
    request.ids = ids;
    request.n_ids = g_strv_length(ids);
    request.batch = batch ?: "";
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_BRING_UP, error);
    rw_auto Rw__JobIds *jobs = client ? rw_client_call(client, "RerunJobs", &request, error) : NULL;
    if (jobs != NULL)
        print_ids(jobs);
    if (jobs != NULL && jobs->n_ids == 0)
        rw_say("batch %s has no failed job", batch);
    return 0;
}

const RwCliCommand rw_command_rerun = {
    .name = "rerun",
    .operands = "ID...",
    .summary = "Submit ended jobs again, as they were, and print each new ID",
    .examples = "  rankwise rerun 12\n"
                "  rankwise rerun --batch survey     only those that did not succeed\n",
    .most_operands = INT_MAX,
    .run = rerun,
};
