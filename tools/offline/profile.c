/* `rankwise profile`: runs a program at several sizes, one after another, so that its curve is
 * learned. */
#include "common/error.h"
#include "common/options.h"
#include "common/units.h"
#include "coordinator/core/job/sizes.h"
#include "tools/cli/batch.h"
#include "tools/cli/describe.h"
#include "tools/cli/print.h"
#include "tools/cli/script.h"
#include "tools/offline/commands.h"

enum {
    MOST_REPEATS = 100
};

/* Planning settles what the request leaves open, and refuses one that can never fit. */
static uint32_t largest_size(RwClient *client, const Rw__Request *request, GError **error)
{
    Rw__Request open = *request;
    Rw__PlanJobRequest question = RW__PLAN_JOB_REQUEST__INIT;
    open.min_ranks = open.max_ranks = open.preferred_ranks = 0;
    question.request = &open;
    rw_auto Rw__Plan *plan = rw_client_call(client, "PlanJob", &question, error);
    return plan != NULL ? plan->ranks : 0;
}

/* Doubling from the smallest, and then the largest. */
static GArray *list_sizes(RwClient *client, const Rw__Request *request, GError **error)
{
    g_auto(RwSizes) sizes = {0};
    uint32_t fits = largest_size(client, request, error), least = request->min_ranks;
    uint32_t most = MAX(MIN(request->max_ranks, fits), least);
    if (fits == 0 || !rw_sizes_init(&sizes, least, most, request->sizes, error))
        return NULL;
    GArray *list = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    uint32_t largest = rw_sizes_floor(&sizes, most);
    for (uint32_t ranks = rw_sizes_ceiling(&sizes, 1); ranks != 0 && ranks < largest;
         ranks = rw_sizes_ceiling(&sizes, 2 * ranks))
        g_array_append_val(list, ranks);
    return g_array_append_val(list, largest);
}

/* The largest comes first: it is the quickest to show that a command is wrong. */
static Rw__SubmitBatchRequest *make_batch(Rw__SubmitJobRequest *job, const GArray *sizes,
                                          guint repeats, GError **error)
{
    rw_auto Rw__SubmitBatchRequest *batch = rw_batch_new();
    Rw__Request *request = job->request;
    double limit = request->time_limit;
    double preferred = request->preferred_ranks ?: g_array_index(sizes, uint32_t, sizes->len - 1);
    rw_set_printf(&request->batch, "profile-%.8s", batch->key);
    for (guint i = sizes->len * repeats; i-- > 0;) {
        uint32_t ranks = g_array_index(sizes, uint32_t, i % sizes->len);
        request->min_ranks = request->max_ranks = request->preferred_ranks = ranks;
        request->time_limit = limit * MAX(preferred / ranks, 1);
        if (!rw_batch_add(batch, job, NULL, "", error))
            return NULL;
        /* Each waits for those before it, so they run alone, and a failure ends the rest. */
        rw_set_string(&request->after_batch, request->batch);
    }
    return g_steal_pointer(&batch);
}

static gboolean on_signal(gpointer interrupted)
{
    *(bool *)interrupted = true;
    return G_SOURCE_CONTINUE;
}

static bool follow(RwClient *client, const char *id, const bool *interrupted, GError **error)
{
    while (!*interrupted) {
        rw_auto Rw__Job *job = rw_client_await(client, id, false, error);
        if (job == NULL)
            return false;
        uint32_t ranks = job->request->min_ranks;
        if (!rw_job_has_ended(job))
            continue;
        if (job->state != RW__JOB__STATE__SUCCEEDED)
            return rw_fail(error, RW_ERROR_FAILED,
                           "job %s on %u rank%s: %s; see `rankwise logs %s`", id, ranks,
                           rw_plural(ranks), job->reason, id);
        rw_say("%u rank%s: %s", ranks, rw_plural(ranks),
               rw_duration_text(rw_job_elapsed(job)).text);
        return true;
    }
    return rw_fail(error, RW_ERROR_FAILED, "interrupted; the runs so far have been learned from");
}

/* Stops at the first that does not succeed, and leaves no job behind. */
static bool run_all(RwClient *client, const Rw__SubmitBatchRequest *batch, GError **error)
{
    static bool interrupted;
    rw_cli_catch_signals(on_signal, &interrupted);
    rw_auto Rw__JobIds *jobs = rw_client_call(client, "SubmitBatch", batch, error);
    if (jobs == NULL)
        return false;
    size_t done = 0;
    while (done < jobs->n_ids && follow(client, jobs->ids[done], &interrupted, error))
        done++;
    Rw__BatchRef rest = RW__BATCH_REF__INIT;
    rest.batch = jobs->batch;
    rw_message_free(rw_client_call(client, "CancelBatch", &rest, NULL));
    return done == jobs->n_ids;
}

/* Without -n, the range is all that there can be. */
static Rw__SubmitJobRequest *parse(char **argv, const GOptionEntry *options, GError **error)
{
    g_autofree char *every = g_strdup_printf("--ranks=1..%d", RW_MAX_RANKS);
    g_autoptr(GPtrArray) words = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    for (; *argv != NULL; argv++)
        g_ptr_array_add(words, *argv);
    g_ptr_array_insert(words, 1, every);
    return rw_cli_parse_job(&rw_command_profile, (char **)words->pdata, options, error);
}

int rw_offline_profile(char **argv, GError **error)
{
    gboolean json = FALSE;
    int repeats = 1;
    const GOptionEntry options[] = {
        {"repeat", 0, 0, G_OPTION_ARG_INT, &repeats, "Runs at each size (default: 1)", "N"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    rw_auto Rw__SubmitJobRequest *job = parse(argv, options, error);
    if (job == NULL || !rw_cli_check_single(job, error))
        return RW_EXIT_FAILED;
    if (*job->request->batch != '\0')
        return rw_fail_usage(error, "--batch: the runs of a profile are a batch of their own");
    if (repeats < 1 || repeats > MOST_REPEATS)
        return rw_fail_usage(error, "--repeat: expected 1 to %d", MOST_REPEATS);

    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_BRING_UP, error);
    g_autoptr(GArray) sizes = client != NULL ? list_sizes(client, job->request, error) : NULL;
    rw_auto Rw__SubmitBatchRequest *batch = sizes ? make_batch(job, sizes, repeats, error) : NULL;
    return batch == NULL || !run_all(client, batch, error) ||
           !rw_apps_show(client, job->request->app, json, error);
}
