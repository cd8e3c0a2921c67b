#include <stdio.h>

#include "common/error.h"
#include "common/options.h"
#include "common/units.h"
#include "tools/cli/commands.h"

static bool is_resizing(const Rw__Job *job)
{
    return job->n_resizes > 0 && job->resizes[job->n_resizes - 1]->end_time == 0;
}

static Rw__Job *await_answer(RwClient *client, char *id, GError **error)
{
    Rw__WaitJobRequest wait = RW__WAIT_JOB_REQUEST__INIT;
    wait.id = id;
    wait.until_resized = true;
    rw_auto Rw__Job *job = NULL;
    do
        RW_REPLACE(job, rw_client_call(client, "WaitJob", &wait, error));
    while (job != NULL && is_resizing(job));
    return g_steal_pointer(&job);
}

/* A job that was submitted a moment ago has its cores, but does not run yet. */
static Rw__Job *await_steady(RwClient *client, char *id, GError **error)
{
    Rw__WaitJobRequest wait = RW__WAIT_JOB_REQUEST__INIT;
    wait.id = id;
    wait.until_started = true;
    rw_auto Rw__Job *job = await_answer(client, id, error);
    while (job != NULL && job->state == RW__JOB__STATE__STARTING)
        RW_REPLACE(job, rw_client_call(client, "WaitJob", &wait, error));
    return g_steal_pointer(&job);
}

static bool needs_only_holding(const Rw__Job *job, uint32_t ranks)
{
    return job->state == RW__JOB__STATE__RUNNING && job->ranks == ranks &&
           job->request->resizable != RW__REQUEST__RESIZABLE__NO;
}

static Rw__Job *offer(RwClient *client, Rw__ResizeJobRequest *request, GError **error)
{
    rw_auto Rw__Job *job = await_steady(client, request->id, error);
    if (job == NULL)
        return NULL;
    if (!needs_only_holding(job, request->ranks))
        return rw_client_call(client, "ResizeJob", request, error);
    Rw__JobRef held = RW__JOB_REF__INIT;
    held.id = job->id;
    return rw_client_call(client, "HoldJob", &held, error);
}

static bool report(const Rw__Job *job, size_t index, GError **error)
{
    const Rw__Resize *resize = job->resizes[index];
    if (*resize->refusal != '\0')
        return rw_fail(error, RW_ERROR_REFUSED, "job %s kept its %u rank%s: %s", job->id,
                       resize->from_ranks, rw_plural(resize->from_ranks), resize->refusal);
    printf("job %s went from %u to %u rank%s, with a pause of %s\n", job->id, resize->from_ranks,
           resize->to_ranks, rw_plural(resize->to_ranks),
           rw_duration_text(resize->pause_seconds).text);
    return true;
}

static int resize(char **argv, GError **error)
{
    rw_auto Rw__ResizeJobRequest *request = RW_NEW(resize_job_request);
    char **operands = rw_cli_parse(&rw_command_resize, argv, NULL, error);
    if (operands == NULL)
        return RW_EXIT_USAGE;
    if (!rw_parse_count(operands[1], RW_MAX_RANKS, &request->ranks, NULL)) {
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE,
                    "'%s' is not a rank count from 1 to %d", operands[1], RW_MAX_RANKS);
        return RW_EXIT_USAGE;
    }
    rw_set_string(&request->id, operands[0]);

    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    rw_auto Rw__Job *offered = client != NULL ? offer(client, request, error) : NULL;
    if (offered == NULL)
        return RW_EXIT_FAILED;
    if (!is_resizing(offered))
        return 0;
    rw_auto Rw__Job *answered = await_answer(client, request->id, error);
    return answered != NULL && report(answered, offered->n_resizes - 1, error) ? 0 : RW_EXIT_FAILED;
}

const RwCliCommand rw_command_resize = {
    .name = "resize",
    .operands = "ID RANKS",
    .summary = "Give a resizable job another size, and hold it there",
    .examples = "  rankwise resize 12 8\n"
                "  rankwise release 12     # let the scheduler choose again\n",
    .least_operands = 2,
    .most_operands = 2,
    .run = resize,
};
