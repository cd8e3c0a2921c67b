#include "tools/simulate/live.h"

#include <gsl/gsl_statistics.h>
#include <math.h>

#include "common/error.h"
#include "common/file.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"
#include "tools/simulate/pace.h"
#include "tools/simulate/submitters.h"

/* How long a signal or a dead daemon may go unnoticed. */
static const double WATCH_SECONDS = 0.25;

enum {
    PROBES = 9
};

typedef struct {
    const RwWorkload *workload;
    RwClient *client;
    RwSubmitters *submitters;
    Rw__Command *context;  /* what every job's command has */
    GHashTable *under_way; /* the coordinator's ID -> the job's index */
    GHashTable *apps;      /* a set of those that were submitted */
    GArray *schedule;
    double origin; /* the Unix time of the workload's 0 */
    guint ended, timer;
    GError *error; /* the first, which stops the replay */
} Live;

static void stop(Live *live, GError *error)
{
    if (live->error == NULL)
        live->error = error;
    else
        g_error_free(error);
}

static void *call(Live *live, const char *method, const void *request)
{
    GError *error = NULL;
    void *reply = rw_client_call(live->client, method, request, &error);
    if (reply == NULL)
        stop(live, error);
    return reply;
}

static Rw__Command *new_context(void)
{
    g_autofree char *program = rw_sibling_program("rankwise-stand-in");
    Rw__Command *command = RW_NEW(command);
    command->launcher = RW__COMMAND__LAUNCHER__NONE;
    command->directory = rw_bytes_from_string("/");
    RW_APPEND(command, arguments, rw_bytes_from_string(program));
    return command;
}

static void add_number(Rw__Command *command, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    RW_APPEND(command, arguments,
              rw_bytes_from_string(g_ascii_formatd(text, sizeof text, "%.6f", number)));
}

static void submit(Live *live, guint index)
{
    const RwWork *work = rw_workload_job(live->workload, index);
    rw_auto Rw__Command *command = rw_message_copy(live->context);
    add_number(command, work->truth.seconds * (1 - work->truth.parallel));
    add_number(command, work->truth.seconds * work->truth.parallel * work->ask.ranks);
    g_autofree char *key = g_uuid_string_random();
    Rw__Request request = rw_ask_to_request(&work->ask);
    Rw__SubmitJobRequest submission = RW__SUBMIT_JOB_REQUEST__INIT;
    submission.request = &request;
    submission.command = command;
    submission.key = key;

    rw_auto Rw__Job *job = call(live, "SubmitJob", &submission);
    if (job == NULL)
        return;
    g_hash_table_insert(live->under_way, g_strdup(job->id), GUINT_TO_POINTER(index));
    g_hash_table_add(live->apps, (gpointer)work->ask.app);
}

static double seconds_to_next(const Live *live)
{
    return live->origin + rw_submitters_next(live->submitters) - rw_now();
}

/* Submits what is due, and sets itself a timer for the rest. */
static gboolean submit_due(gpointer data)
{
    Live *live = data;
    live->timer = 0;
    while (live->error == NULL && seconds_to_next(live) <= 0)
        submit(live, rw_submitters_take(live->submitters));
    double milliseconds = ceil(1000 * CLAMP(seconds_to_next(live), 0, 60));
    if (live->error == NULL)
        live->timer = g_timeout_add((guint)milliseconds, submit_due, live);
    return G_SOURCE_REMOVE;
}

static void add_stretches(Live *live, guint index, const Rw__Job *job)
{
    RwStretch stretch = {.job = index,
                         .start = job->start_time - live->origin,
                         .submit = job->submit_time - live->origin};
    RW_EACH_FIELD (Rw__Resize, resize, job, resizes) {
        if (resize->end_time == 0 || *resize->refusal != '\0')
            continue;
        stretch.ranks = resize->from_ranks;
        stretch.end = resize->end_time - live->origin;
        g_array_append_val(live->schedule, stretch);
        stretch.start = stretch.end;
    }
    stretch.ranks = job->ranks;
    stretch.end = job->end_time - live->origin;
    g_array_append_val(live->schedule, stretch);
}

/* A job that reached its limit, on a busy machine perhaps, has had its time. */
static bool has_run(const Rw__Job *job)
{
    return job->state == RW__JOB__STATE__SUCCEEDED ||
           (job->state == RW__JOB__STATE__FAILED && job->start_time > 0 && job->time_limit > 0 &&
            job->end_time - job->start_time >= job->time_limit);
}

/* Does nothing for a job that is not ours, or has not ended. */
static void note_end(Live *live, char *id)
{
    gpointer value;
    if (live->error != NULL || !g_hash_table_lookup_extended(live->under_way, id, NULL, &value))
        return;
    guint index = GPOINTER_TO_UINT(value);
    Rw__JobRef ref = RW__JOB_REF__INIT;
    ref.id = id;
    rw_auto Rw__Job *job = call(live, "GetJob", &ref);
    if (job == NULL || !rw_job_has_ended(job))
        return;
    g_hash_table_remove(live->under_way, id);
    if (!has_run(job)) {
        stop(live,
             g_error_new(RW_ERROR, RW_ERROR_FAILED, "job %s (%s in the workload): %s", job->id,
                         rw_workload_job(live->workload, index)->ask.id, job->reason));
        return;
    }
    add_stretches(live, index, job);
    rw_submitters_ended(live->submitters, index, job->end_time - live->origin);
    live->ended++;
}

/* A call runs the main context, so jobs are submitted on time while this waits. */
static void step(Live *live, Rw__WatchRequest *watch)
{
    submit_due(live);
    rw_auto Rw__Changes *changes = call(live, "Watch", watch);
    g_clear_handle_id(&live->timer, g_source_remove);
    if (changes == NULL)
        return;
    rw_set_string(&watch->cursor, changes->cursor);
    RW_EACH_FIELD (Rw__JobSummary, job, changes, jobs)
        if (job->state >= RW__JOB__STATE__SUCCEEDED)
            note_end(live, job->id);
    /* A watch that starts afresh tells of the latest ends only. */
    g_autoptr(GList) ids = changes->whole ? g_hash_table_get_keys(live->under_way) : NULL;
    for (const GList *id = ids; id != NULL; id = id->next)
        note_end(live, id->data);
}

static int newest_first(gconstpointer a, gconstpointer b)
{
    return strverscmp(b, a);
}

static bool await_end(RwClient *client, const char *id, GError **error)
{
    for (;;) {
        rw_auto Rw__Job *job = rw_client_await(client, id, false, error);
        if (job == NULL || rw_job_has_ended(job))
            return job != NULL;
    }
}

/* The newest are those that wait, and would else start as the others end. */
static bool cancel_jobs(const Live *live, GError **error)
{
    g_autoptr(GList) ids = g_list_sort(g_hash_table_get_keys(live->under_way), newest_first);
    for (const GList *id = ids; id != NULL; id = id->next) {
        rw_auto Rw__Job *job = rw_client_call_on_job(live->client, "CancelJob", id->data, error);
        if (job == NULL)
            return false;
    }
    for (const GList *id = ids; id != NULL; id = id->next)
        if (!await_end(live->client, id->data, error))
            return false;
    return true;
}

/* One with no run that succeeded is unknown, which is as good. */
static void forget_app(gpointer name, gpointer value G_GNUC_UNUSED, gpointer client)
{
    Rw__AppRef app = RW__APP_REF__INIT;
    app.app = name;
    rw_message_free(rw_client_call(client, "ForgetApp", &app, NULL));
}

static void clean_up(const Live *live)
{
    g_autoptr(GError) error = NULL;
    if (cancel_jobs(live, &error))
        g_hash_table_foreach(live->apps, forget_app, live->client);
    else
        rw_say("the replay's jobs could not be cancelled: %s", error->message);
}

static gboolean on_signal(gpointer live)
{
    stop(live, g_error_new(RW_ERROR, RW_ERROR_FAILED, "the replay was interrupted"));
    return G_SOURCE_CONTINUE;
}

GArray *rw_live_run(const RwWorkload *workload, RwClient *client, RwProgressFunc progress,
                    void *data, GError **error)
{
    g_autoptr(RwSubmitters) submitters = rw_submitters_new(workload);
    rw_auto Rw__Command *context = new_context();
    g_autoptr(GHashTable) under_way = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) apps = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) schedule = rw_schedule_new();
    Live live = {workload, client, submitters, context, under_way, apps, schedule, rw_now()};
    rw_cli_catch_signals(on_signal, &live);

    rw_auto Rw__WatchRequest *watch = RW_NEW(watch_request);
    watch->timeout_seconds = WATCH_SECONDS;
    while (live.error == NULL && live.ended < workload->jobs->len) {
        step(&live, watch);
        progress(live.ended, data);
    }
    clean_up(&live);
    while (g_source_remove_by_user_data(&live))
        continue;
    if (live.error == NULL)
        return g_steal_pointer(&schedule);
    g_propagate_error(error, live.error);
    return NULL;
}

static void show_nothing(guint jobs_ended G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

bool rw_live_measure_overhead(RwClient *client, double *seconds, GError **error)
{
    /* Each follows the one before. */
    RwWork probe = {{"probe", "", "probe", "", "", .ranks = 1, .min_ranks = 1, .max_ranks = 1},
                    {.submitter = "probe"}};
    g_autoptr(RwWorkload) probes = rw_workload_new();
    probes->feedback = true;
    for (int i = 0; i < PROBES; i++)
        g_array_append_val(probes->jobs, probe);
    g_autoptr(RwWorkload) paced = rw_pace_workload(probes, 1);
    g_autoptr(GArray) schedule = rw_live_run(paced, client, show_nothing, NULL, error);
    if (schedule == NULL)
        return false;
    double times[PROBES];
    for (int i = 0; i < PROBES; i++) {
        const RwStretch *run = &g_array_index(schedule, RwStretch, i);
        times[i] = run->end - run->submit;
    }
    *seconds = gsl_stats_median(times, 1, PROBES);
    return true;
}
