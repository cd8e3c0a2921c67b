/* rankwise-supervisor: sees one task through. It needs neither daemon, keeps the time limit itself,
 * and leaves the outcome in the task's folder for whichever agent comes to ask.
 *
 * Under the system-wide service it starts as root, opens the few files of the service's that it
 * needs, and becomes the job's user before it acts on any part of the command. */
#include <glib-unix.h>
#include <stdio.h>

#include "agent/launch/folder.h"
#include "agent/launch/supervisor/deadline.h"
#include "agent/launch/supervisor/footprint.h"
#include "agent/launch/supervisor/invocation.h"
#include "agent/launch/supervisor/outcome.h"
#include "agent/launch/supervisor/post.h"
#include "agent/launch/supervisor/progress.h"
#include "agent/launch/supervisor/reaper.h"
#include "agent/launch/supervisor/recorder.h"
#include "agent/launch/supervisor/relay.h"
#include "agent/launch/supervisor/resizer.h"
#include "agent/launch/supervisor/script.h"
#include "agent/launch/supervisor/spawn.h"
#include "agent/launch/supervisor/user.h"
#include "common/file.h"
#include "common/home.h"
#include "common/resize.h"

typedef struct {
    Rw__Task *task;
    Rw__Outcome *outcome; /* its reason is set once we have decided to end the task */
    RwPost post;
    RwDeadline deadline;
    RwReaper *reaper;
    RwRelay *relay;
    RwFootprint *footprint;
    RwLog log;
    RwCgroupDoors cgroups;
    RwResizer *resizer; /* while a resizable task runs */
    int terminal;       /* the connection to `rankwise run`, or -1 */
    int streams[3];     /* the program's, kept for as long as it may be started again */
} Supervisor;

static void report_end(Supervisor *self)
{
    rw_script_remove(self->task);
    rw_post_end(&self->post, self->outcome);
}

static bool has_started(const Supervisor *self)
{
    return self->deadline.started > 0;
}

static bool is_stopping(const Supervisor *self)
{
    return *self->outcome->reason != '\0';
}

static bool is_restarting(const Supervisor *self)
{
    return self->resizer != NULL && rw_resizer_expects_exit(self->resizer);
}

static void stop(Supervisor *self, bool cancelled, const char *reason)
{
    if (is_stopping(self) ||
        (has_started(self) && !rw_reaper_end_all(self->reaper) && !is_restarting(self)))
        return;
    self->outcome->cancelled = cancelled;
    rw_set_string(&self->outcome->reason, reason);
    if (!has_started(self))
        report_end(self);
}

static void on_interrupted(void *self)
{
    stop(self, false, "its supervisor was told to stop");
}

static void on_memory_exceeded(void *data)
{
    rw_reaper_kill_all(((Supervisor *)data)->reaper);
}

static void on_time_limit(const char *reason, void *self)
{
    stop(self, false, reason);
}

static void on_resized(double earlier_limit, double pause, void *data)
{
    Supervisor *self = data;
    RwDeadline *deadline = &self->deadline;
    rw_deadline_set_limit(deadline,
                          rw_limit_after_resize(deadline->limit, rw_deadline_elapsed(deadline),
                                                pause, earlier_limit, self->task->time_limit));
}

static gboolean watch_progress(gpointer data)
{
    Supervisor *self = data;
    if (self->post.status->phase != RW__TASK_STATUS__PHASE__RUNNING)
        return G_SOURCE_REMOVE;
    if (rw_progress_relay(self->task, self->post.status))
        rw_post_tell(&self->post);
    return G_SOURCE_CONTINUE;
}

static void on_status_changed(void *data)
{
    rw_post_tell(&((Supervisor *)data)->post);
}

static void close_streams(Supervisor *self)
{
    for (size_t i = 0; i < G_N_ELEMENTS(self->streams); i++)
        rw_close(&self->streams[i]);
}

static bool start_program(Supervisor *self, GError **error)
{
    pid_t pid;
    bool spawned = rw_spawn_task(self->task, &self->cgroups, self->streams, &pid, error);
    if (self->resizer == NULL || !spawned)
        close_streams(self);
    if (!spawned)
        return false;
    rw_reaper_follow(self->reaper, pid);
    rw_take_string(&self->post.status->cpus, rw_read_affinity(pid));
    return true;
}

/* Returns whether the program runs again. */
static bool restart(Supervisor *self)
{
    g_autoptr(GError) error = NULL;
    rw_resizer_complete(self->resizer);
    if (!start_program(self, &error))
        rw_set_printf(&self->outcome->reason, "could not be started again: %s", error->message);
    return error == NULL;
}

/* `out_of_memory` is a reason, or NULL. */
static void note_status(Supervisor *self, int status, const char *out_of_memory)
{
    if (is_stopping(self)) {
        status = 128 + rw_reaper_signal(self->reaper);
    } else if (out_of_memory != NULL) {
        status = 128 + SIGKILL;
        rw_outcome_add_reason(self->outcome, out_of_memory);
    }
    rw_outcome_note_status(self->outcome, status);
}

static void on_emptied(int status, void *data)
{
    Supervisor *self = data;
    status = rw_invocation_first_failure(self->task) ?: status;
    bool saved = is_restarting(self) && !is_stopping(self) && status == 0;
    if (saved && restart(self))
        return;
    g_clear_pointer(&self->resizer, rw_resizer_free);
    close_streams(self);

    rw_outcome_note_usage(self->outcome);
    self->outcome->run_seconds = rw_deadline_elapsed(&self->deadline);
    self->outcome->traffic = rw_recorder_collect(self->task, self->outcome->run_seconds);
    g_autofree char *out_of_memory = rw_footprint_finish(self->footprint, self->outcome);
    if (!saved)
        note_status(self, status, out_of_memory);

    /* A log must be whole when the job ends. A caller's reader, such as a pager, may take its time,
     * and must not keep the cores. */
    g_autoptr(GError) error = NULL;
    if (self->terminal < 0 && !rw_relay_finish(g_steal_pointer(&self->relay), &error))
        rw_outcome_add_reason(self->outcome, error->message);
    report_end(self);
}

static bool make_resizer(Supervisor *self, GError **error)
{
    static const RwResizerHandler handler = {on_resized, on_status_changed};
    if (self->task->resizable == RW__REQUEST__RESIZABLE__NO)
        return true;
    self->resizer = rw_resizer_new(self->task, self->post.status, &handler, self, error);
    return self->resizer != NULL;
}

/* `terminal` holds the caller's three streams, or is NULL. */
static bool try_launch(Supervisor *self, const int *terminal, GError **error)
{
    self->streams[0] = terminal != NULL ? terminal[0] : -1;
    if (!make_resizer(self, error) ||
        !(self->relay =
              rw_relay_new(self->log, terminal ? terminal + 1 : NULL, self->streams + 1, error)))
        return false;
    bool started = start_program(self, error);
    rw_relay_start(self->relay);
    return started;
}

static void launch(Supervisor *self, const int *terminal)
{
    g_autoptr(GError) error = NULL;
    double began = rw_now(); /* first, since the program may run before we do again */
    if (!try_launch(self, terminal, &error)) {
        stop(self, false, error->message);
        return;
    }
    rw_deadline_start(&self->deadline, self->task->time_limit);
    self->post.status->phase = RW__TASK_STATUS__PHASE__RUNNING;
    self->post.status->start_time = began;
    rw_post_tell(&self->post);
    g_timeout_add_seconds(1, watch_progress, self);
}

/* `rankwise run` sends its streams and then nothing, so anything more means that it is gone. */
static gboolean on_terminal(int socket, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Supervisor *self = data;
    int streams[3];
    if (!has_started(self) && !is_stopping(self) && rw_socket_receive_streams(socket, streams)) {
        launch(self, streams);
        return G_SOURCE_CONTINUE;
    }
    stop(self, true, "the `rankwise run` that waited for it is gone");
    return G_SOURCE_REMOVE;
}

/* All that is done with the agent's rights. */
static bool take_post(Supervisor *self, GError **error)
{
    const Rw__Account *account = self->task->command->account;
    if (!rw_post_open(&self->post, self->task, error))
        return false;
    self->footprint = rw_footprint_new(self->task, self->post.status, on_memory_exceeded, self);
    return rw_log_open(&self->log, self->task, error) &&
           rw_spawn_open_cgroups(self->task, &self->cgroups, error) &&
           (account == NULL || rw_user_become(account, error));
}

static gboolean begin(gpointer data)
{
    Supervisor *self = data;
    if (is_stopping(self))
        return G_SOURCE_REMOVE;
    if (*self->task->command->terminal == '\0') {
        launch(self, NULL);
        return G_SOURCE_REMOVE;
    }
    const Rw__Command *command = self->task->command;
    g_autofree char *path = rw_home_terminal(command->account ? NULL : ".", command->terminal);
    self->terminal = rw_socket_connect(path, NULL);
    unlink(path);
    if (rw_socket_peer(self->terminal) != geteuid())
        rw_close(&self->terminal);
    if (self->terminal >= 0)
        g_unix_fd_add(self->terminal, G_IO_IN | G_IO_HUP, on_terminal, self);
    else
        on_terminal(-1, G_IO_HUP, self);
    return G_SOURCE_REMOVE;
}

static void on_task(const Rw__Task *wanted, void *data)
{
    Supervisor *self = data;
    rw_deadline_allow_grace(&self->deadline, wanted->grace_seconds);
    if (wanted->stop) {
        stop(self, true, "cancelled");
    } else if (wanted->offer != NULL && self->resizer != NULL) {
        rw_footprint_allow(self->footprint, wanted->offer);
        rw_resizer_offer(self->resizer, wanted->offer);
    }
}

/* Tells `rankwise run` of output that it lost, such as to a full disk. */
static void drain_to_terminal(Supervisor *self)
{
    g_autoptr(GError) error = NULL;
    if (self->relay != NULL && !rw_relay_finish(self->relay, &error))
        rw_write_all(self->terminal, error->message, strlen(error->message));
}

int main(int argc, char **argv)
{
    static const RwReaperHandler handler = {on_interrupted, on_emptied};
    static Supervisor self;
    self =
        (Supervisor){.deadline = {on_time_limit, &self}, .terminal = -1, .streams = {-1, -1, -1}};
    self.task =
        argc == 2 ? rw_folder_read(argv[1], RW_TASK_FILE, &rw__task__descriptor, NULL) : NULL;
    if (self.task == NULL || self.task->command == NULL) {
        fputs("rankwise-supervisor: only rankwise-agent starts this program\n", stderr);
        return 2;
    }
    setsid();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the log may outgrow its user's limit on files */

    self.outcome = RW_NEW(outcome);
    self.reaper = rw_reaper_new(&handler, &self);
    rw_post_init(&self.post, self.task, on_task, &self);
    g_autoptr(GError) error = NULL;
    if (!take_post(&self, &error)) {
        /* It may still be root, so it leaves without touching the job's files. */
        rw_outcome_add_reason(self.outcome, error->message);
        rw_post_end(&self.post, self.outcome);
        return 1;
    }
    g_idle_add(begin, &self);
    rw_post_serve(&self.post);

    rw_reaper_free(self.reaper);
    drain_to_terminal(&self);
    return 0;
}
