#include "agent/launch/supervisor/resizer.h"

#include <sys/stat.h>

#include "agent/launch/folder.h"
#include "agent/launch/supervisor/confine.h"
#include "agent/launch/supervisor/invocation.h"
#include "common/error.h"
#include "common/file.h"
#include "common/handshake.h"
#include "common/resize.h"
#include "common/units.h"

enum {
    WATCH_MS = 10,
    ROUTINE_SECONDS = 2,
};

struct RwResizer {
    Rw__Task *task;
    Rw__TaskStatus *status;
    const RwResizerHandler *handler;
    void *data;
    char *folder;
    guint routine;

    /* While an offer is open. */
    Rw__Task *next; /* the task as it would be */
    double deadline_seconds;
    gint64 offered;
    guint watch;
};

static char *path_of(const RwResizer *resizer, const char *file)
{
    return g_build_filename(resizer->folder, file, NULL);
}

/* When the file was last written or renamed, or 0 if it is missing. */
static double time_of(const RwResizer *resizer, const char *file)
{
    g_autofree char *path = path_of(resizer, file);
    struct stat status;
    if (stat(path, &status) < 0)
        return 0;
    return (double)status.st_ctim.tv_sec + (double)status.st_ctim.tv_nsec / 1e9;
}

static bool take_away(const RwResizer *resizer, const char *file)
{
    g_autofree char *path = path_of(resizer, file);
    return unlink(path) == 0;
}

static const Rw__Share *held_share(const RwResizer *resizer)
{
    bool growing = resizer->next != NULL && resizer->next->ranks > resizer->task->ranks;
    return growing ? resizer->next->share : resizer->task->share;
}

/* An empty refusal means that the task has changed its size. */
static void answer(RwResizer *resizer, double pause, const char *refusal)
{
    static const char *const files[] = {RW_HANDSHAKE_OFFER, RW_HANDSHAKE_ACCEPTED,
                                        RW_HANDSHAKE_COMMAND, RW_HANDSHAKE_MOVED,
                                        RW_HANDSHAKE_FAILED};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        take_away(resizer, files[i]);
    g_clear_handle_id(&resizer->watch, g_source_remove);

    Rw__TaskStatus__Answer *given = RW_NEW(task_status__answer);
    given->number = resizer->next->generation;
    given->time = rw_now();
    given->pause_seconds = pause;
    rw_set_string(&given->refusal, refusal);
    RW_REPLACE(resizer->status->answer, given);
    rw_message_clear(&resizer->next);

    g_autoptr(GError) error = NULL;
    if (!rw_confine(resizer->task->name, resizer->task->share, resizer->status, &error))
        g_warning("job %s: %s", resizer->task->job, error->message);
    resizer->handler->changed(resizer->data);
}

void rw_resizer_complete(RwResizer *resizer)
{
    Rw__Task *task = resizer->task, earlier = *task;
    double pause = MAX(rw_now() - time_of(resizer, RW_HANDSHAKE_ACCEPTED), 0);
    task->ranks = resizer->next->ranks;
    task->generation = resizer->next->generation;
    task->time_limit = resizer->next->time_limit;
    RW_REPLACE(task->share, rw_message_copy(resizer->next->share));
    resizer->handler->resized(earlier.time_limit, pause, resizer->data);
    answer(resizer, pause, "");
}

bool rw_resizer_expects_exit(const RwResizer *resizer)
{
    return resizer->task->resizable == RW__REQUEST__RESIZABLE__RESTART && resizer->next != NULL &&
           time_of(resizer, RW_HANDSHAKE_ACCEPTED) > 0;
}

/* The deadline is for accepting. After that the program takes the time that it needs. */
static gboolean watch(gpointer data)
{
    RwResizer *resizer = data;
    double waited = (double)(g_get_monotonic_time() - resizer->offered) / G_USEC_PER_SEC;
    if (time_of(resizer, RW_HANDSHAKE_MOVED) > 0) {
        rw_resizer_complete(resizer);
    } else if (time_of(resizer, RW_HANDSHAKE_FAILED) > 0) {
        answer(resizer, 0, RW_DISAGREED);
    } else if (waited > resizer->deadline_seconds) {
        take_away(resizer, RW_HANDSHAKE_OFFER);
        g_autofree char *refusal =
            g_strdup_printf(RW_NO_ANSWER, rw_duration_text(resizer->deadline_seconds).text);
        if (time_of(resizer, RW_HANDSHAKE_ACCEPTED) == 0)
            answer(resizer, 0, refusal);
    }
    return G_SOURCE_CONTINUE;
}

/* A failure to start the new ranks would end the job, so what can be checked is checked first. */
static bool check_start(const Rw__Task *next, GError **error)
{
    g_autofree char *program = rw_bytes_to_string(next->command->program);
    g_autofree char *directory = rw_bytes_to_string(next->command->directory);
    g_autofree char *file = g_canonicalize_filename(program, directory);
    g_autofree char *topology = rw_folder_sized_path(next, RW_TASK_TOPOLOGY);
    if (next->resizable == RW__REQUEST__RESIZABLE__MEMORY &&
        next->command->launcher != RW__COMMAND__LAUNCHER__OPENMPI)
        return rw_fail(error, RW_ERROR_REFUSED, "a resize in memory needs Open MPI's launcher");
    if (access(topology, F_OK) < 0)
        return rw_fail(error, RW_ERROR_REFUSED, "the agent cannot give it CPUs %s",
                       next->share->cpus);
    if (access(directory, X_OK) < 0)
        return rw_fail_errno(error, "cannot enter %s", directory);
    /* A script runs from its copy, and an image has files of its own. */
    return next->command->script != NULL || next->command->image != NULL ||
           access(file, X_OK) == 0 || rw_fail_errno(error, "cannot start %s again", program);
}

static bool post_offer(RwResizer *resizer, GError **error)
{
    const Rw__Task *next = resizer->next;
    g_autofree char *command = path_of(resizer, RW_HANDSHAKE_COMMAND);
    g_autofree char *offer = path_of(resizer, RW_HANDSHAKE_OFFER);
    g_autofree char *ranks = g_strdup_printf("%u\n", next->ranks);
    return check_start(next, error) &&
           (next->resizable != RW__REQUEST__RESIZABLE__MEMORY ||
            rw_invocation_write_for_spawn(next, command, error)) &&
           rw_confine(next->name, held_share(resizer), resizer->status, error) &&
           rw_file_write_text(offer, ranks, error);
}

void rw_resizer_offer(RwResizer *resizer, const Rw__Task__Offer *offer)
{
    const Rw__TaskStatus__Answer *latest = resizer->status->answer;
    if (resizer->next != NULL || (latest != NULL && offer->number <= latest->number))
        return;
    resizer->next = rw_folder_task_after(resizer->task, offer);
    resizer->deadline_seconds = offer->deadline_seconds;
    resizer->offered = g_get_monotonic_time();

    g_autoptr(GError) error = NULL;
    if (post_offer(resizer, &error))
        resizer->watch = g_timeout_add(WATCH_MS, watch, resizer);
    else
        answer(resizer, 0, error->message);
}

static gboolean do_routine(gpointer data)
{
    RwResizer *resizer = data;
    rw_folder_apply_cpuset(resizer->task->name, held_share(resizer), resizer->status, NULL);
    return G_SOURCE_CONTINUE;
}

RwResizer *rw_resizer_new(Rw__Task *task, Rw__TaskStatus *status, const RwResizerHandler *handler,
                          void *data, GError **error)
{
    g_autofree char *folder = rw_folder_path(task->name, RW_TASK_HANDSHAKE);
    if (!rw_make_folder(folder, error))
        return NULL;
    RwResizer *resizer = g_new(RwResizer, 1);
    *resizer = (RwResizer){task, status, handler, data, g_steal_pointer(&folder)};
    resizer->routine = g_timeout_add_seconds(ROUTINE_SECONDS, do_routine, resizer);
    return resizer;
}

void rw_resizer_free(RwResizer *resizer)
{
    g_source_remove(resizer->routine);
    g_clear_handle_id(&resizer->watch, g_source_remove);
    rw_message_free(resizer->next);
    g_free(resizer->folder);
    g_free(resizer);
}
