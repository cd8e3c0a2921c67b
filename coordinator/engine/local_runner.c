#include <errno.h>
#include <fcntl.h>

#include "common/command.h"
#include "common/error.h"
#include "common/home.h"
#include "common/resize.h"
#include "coordinator/core/place/recording.h"
#include "coordinator/engine/runner.h"

enum {
    CHUNK_BYTES = 1 << 20
};

typedef struct {
    RwRunner runner;
    RwEngine *engine;
    Rw__Task__Offer offer; /* lent to the task that was filled last */
} LocalRunner;

static bool prepare(RwRunner *runner G_GNUC_UNUSED, Rw__SubmitJobRequest *submission,
                    GError **error)
{
    /* Another user's files are for the supervisor to look at, with that user's rights. */
    Rw__Command *command = submission->command;
    if (command != NULL && command->account != NULL ? !rw_command_check_form(command, error)
                                                    : !rw_command_check(command, error))
        return false;
    rw_command_complete_request(submission->command, submission->request);
    return true;
}

static Rw__Task__Offer offer_of(const Rw__Job *record)
{
    Rw__Task__Offer offer = RW__TASK__OFFER__INIT;
    offer.number = record->n_resizes;
    offer.ranks = record->offer->ranks;
    offer.share = record->offer->shares[0];
    offer.time_limit = record->offer->time_limit;
    offer.deadline_seconds = rw_resize_deadline(record->request);
    return offer;
}

static void fill_task(RwRunner *runner, const RwJob *job, Rw__Task *task)
{
    LocalRunner *local = (LocalRunner *)runner;
    RwCore *core = rw_engine_core(local->engine);
    task->resizable = rw_job_request(job)->resizable;
    if (job->record->offer != NULL) {
        local->offer = offer_of(job->record);
        task->offer = &local->offer;
    }
    if (job->record->state != RW__JOB__STATE__STARTING)
        return;
    task->command = job->record->command;
    task->log_limit = runner->log_limit;
    task->recording = rw_recording_choose(job, rw_core_cluster(core), rw_core_model(core));
}

static void take_answer(RwCore *core, RwJob *job, const Rw__TaskStatus__Answer *answer)
{
    if (answer == NULL || answer->number != job->record->n_resizes)
        return;
    if (*answer->refusal != '\0')
        rw_core_abandon_resize(core, job, answer->refusal, answer->time);
    else
        rw_core_confirm_resize(core, job, answer->pause_seconds, answer->time);
}

static void task_reported(RwRunner *runner, RwJob *job, const RwNode *node G_GNUC_UNUSED,
                          const Rw__TaskStatus *status)
{
    RwCore *core = rw_engine_core(((LocalRunner *)runner)->engine);
    if (status->start_time > 0)
        rw_core_started(core, job, status->start_time);
    take_answer(core, job, status->answer);
    rw_core_progress(core, job, status->progress, status->progress_time);
    if (status->phase == RW__TASK_STATUS__PHASE__ENDED && status->outcome != NULL)
        rw_core_ended(core, job, status->outcome, status->end_time);
}

/* A long log has a hole in its middle, which may grow over what is being read. */
static ssize_t read_around_hole(int fd, off_t offset, Rw__LogChunk *chunk)
{
    for (;;) {
        off_t start = lseek(fd, offset, SEEK_DATA);
        if (start < 0)
            return errno == ENXIO ? 0 : -1;
        ssize_t size = pread(fd, chunk->data.data, CHUNK_BYTES, start);
        off_t whole = lseek(fd, start, SEEK_HOLE) - start;
        chunk->skipped = (uint64_t)(start - offset);
        if (size <= 0 || whole != 0)
            return MIN(size, whole);
    }
}

static Rw__LogChunk *read_log(RwRunner *runner G_GNUC_UNUSED, const Rw__Job *job, uint64_t offset,
                              GError **error)
{
    g_autofree char *path = rw_home_log_of(job->id);
    rw_auto Rw__LogChunk *chunk = RW_NEW(log_chunk);
    rw_autofd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (job->start_time == 0 || (fd < 0 && errno == ENOENT))
        return g_steal_pointer(&chunk);

    chunk->data.data = g_malloc(CHUNK_BYTES);
    ssize_t size = fd >= 0 ? read_around_hole(fd, (off_t)offset, chunk) : -1;
    if (size < 0) {
        rw_set_errno_error(error, "cannot read the log of job %s", job->id);
        return NULL;
    }
    chunk->data.len = (size_t)size;
    return g_steal_pointer(&chunk);
}

static void free_runner(RwRunner *runner)
{
    g_free(runner);
}

RwRunner *rw_local_runner_new(RwEngine *engine)
{
    LocalRunner *local = g_new(LocalRunner, 1);
    *local = (LocalRunner){{prepare, fill_task, task_reported, read_log, free_runner}, engine};
    return &local->runner;
}
