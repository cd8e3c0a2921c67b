/* run. */
#include "common/error.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"
#include "tools/cli/script.h"
#include "tools/cli/terminal.h"

/* Signals are the process's, so this is too. */
static struct {
    RwClient *client;
    char *job;
    int signal;
    bool ended;
    gboolean quiet;
} run;

static void cancel(void)
{
    if (run.job != NULL)
        rw_message_free(rw_client_call_on_job(run.client, "CancelJob", run.job, NULL));
}

/* At a second signal we leave at once. The supervisor then ends the job by itself. */
static gboolean on_signal(gpointer number)
{
    if (run.signal != 0 || run.ended)
        _exit(128 + GPOINTER_TO_INT(number));
    run.signal = GPOINTER_TO_INT(number);
    cancel();
    return G_SOURCE_CONTINUE;
}

static void narrate(const Rw__Job *job, bool *told_wait, bool *told_start)
{
    bool was_a_choice = job->request->min_ranks < job->request->max_ranks;
    if (job->state == RW__JOB__STATE__QUEUED && !*told_wait) {
        *told_wait = true;
        if (!run.quiet)
            rw_say("job %s waits: it %s", job->id, job->reason);
    } else if (job->start_time > 0 && !*told_start) {
        *told_start = true;
        if (!run.quiet && (was_a_choice || *told_wait))
            rw_say("job %s runs on %s", job->id, job->decision->why_size);
    }
}

static Rw__Job *follow(GError **error)
{
    bool told_wait = false, told_start = false;
    for (;;) {
        rw_auto Rw__Job *job = rw_client_await(run.client, run.job, !told_start, error);
        if (job != NULL)
            narrate(job, &told_wait, &told_start);
        if (job == NULL || rw_job_has_ended(job))
            return g_steal_pointer(&job);
    }
}

/* A program's own failure speaks for itself. */
static int conclude(const Rw__Job *job)
{
    bool exited = job->has_exit_code_case == RW__JOB__HAS_EXIT_CODE_EXIT_CODE;
    if (job->state == RW__JOB__STATE__SUCCEEDED)
        return 0;
    if (!exited || (job->exit_code > 128 && job->exit_code != 128 + SIGPIPE))
        rw_say("job %s: %s", job->id, job->reason);
    if (run.signal != 0)
        return 128 + run.signal;
    return exited && job->exit_code != 0 ? job->exit_code : RW_EXIT_FAILED;
}

static int run_job(char **argv, GError **error)
{
    const GOptionEntry options[] = {
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &run.quiet, "Say nothing of waiting or of the size"},
        {NULL},
    };
    rw_auto Rw__SubmitJobRequest *wanted = rw_cli_parse_job(&rw_command_run, argv, options, error);
    if (wanted == NULL || !rw_cli_check_single(wanted, error) ||
        !rw_cli_complete_job(wanted, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = run.client = rw_client_open(RW_CLIENT_BRING_UP, error);
    g_autoptr(RwTerminal) terminal =
        client != NULL ? rw_terminal_new(rw_client_home(client), wanted->key, error) : NULL;
    if (terminal == NULL)
        return RW_EXIT_FAILED;

    signal(SIGPIPE, SIG_IGN);
    rw_cli_catch_signals(on_signal, NULL);
    rw_set_string(&wanted->command->terminal, wanted->key);
    rw_auto Rw__Job *submitted = rw_client_call(client, "SubmitJob", wanted, error);
    if (submitted == NULL)
        return RW_EXIT_FAILED;
    run.job = submitted->id;
    if (run.signal != 0)
        cancel();

    rw_auto Rw__Job *job = follow(error);
    run.ended = true;
    if (job == NULL)
        return RW_EXIT_FAILED;
    if (!rw_terminal_drain(terminal, error))
        g_prefix_error(error, "job %s: ", job->id);
    return conclude(job);
}

const RwCliCommand rw_command_run = {
    .name = "run",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "Run a job as mpirun would: wait, relay its output, and exit with its status",
    .examples = "  rankwise run -n 4 -- ./solver case.in         exactly 4 ranks\n"
                "  rankwise run -n 2..16 -- ./solver case.in     the size that suits the moment\n"
                "  rankwise run -n 4..64 --sizes square --prefer 16 --time 1h -- ./bt\n"
                "  rankwise run -n 2 --cores-per-rank 4 -- ./hybrid\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .run = run_job,
};
