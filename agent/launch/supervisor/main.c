/* rankwise-supervisor: sees one task through. It needs neither daemon, keeps the time limit itself,
 * and leaves the outcome in the task's folder for whichever agent comes to ask.
 *
 * Under the system-wide service it starts as root, opens the few files of the service's that it
 * needs, and becomes the job's user before it acts on any part of the command. */
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "agent/launch/folder.h"
#include "agent/launch/supervisor/footprint.h"
#include "agent/launch/supervisor/invocation.h"
#include "agent/launch/supervisor/progress.h"
#include "agent/launch/supervisor/reaper.h"
#include "agent/launch/supervisor/recorder.h"
#include "agent/launch/supervisor/relay.h"
#include "agent/launch/supervisor/resizer.h"
#include "agent/launch/supervisor/script.h"
#include "agent/launch/supervisor/spawn.h"
#include "common/account.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "common/link.h"
#include "common/resize.h"
#include "common/units.h"

typedef struct {
    Rw__Task *task;
    Rw__TaskStatus *status;
    Rw__Outcome *outcome; /* its reason is set once we have decided to end the task */
    GMainLoop *loop;
    RwLink *agent;
    RwReaper *reaper;
    RwRelay *relay;
    RwFootprint *footprint;
    RwLog log;
    RwCgroupDoors cgroups;
    int status_file;
    RwResizer *resizer; /* while a resizable task runs */
    int terminal;       /* the connection to `rankwise run`, or -1 */
    int streams[3];     /* the program's, kept for as long as it may be started again */
    gint64 started;
    double time_limit;
    double grace; /* on top of it, for the time that power caps have cost */
    guint limit_timer;
} Supervisor;

static void tell_agent(Supervisor *self)
{
    if (self->agent != NULL)
        rw_link_send(self->agent, self->status);
}

/* In place, since its folder is not the user's to write. */
static bool save_status(Supervisor *self, GError **error)
{
    g_autoptr(GBytes) packed = rw_message_pack(self->status);
    size_t size;
    const void *data = g_bytes_get_data(packed, &size);
    return (lseek(self->status_file, 0, SEEK_SET) == 0 &&
            rw_write_all(self->status_file, data, size) &&
            ftruncate(self->status_file, (off_t)size) == 0) ||
           rw_fail_errno(error, "cannot save its status");
}

/* On a full disk we stay, as the only record, until the agent has removed the folder. */
static gboolean save_and_quit(gpointer data)
{
    Supervisor *self = data;
    struct stat file;
    if (save_status(self, NULL) || fstat(self->status_file, &file) < 0 || file.st_nlink == 0)
        g_main_loop_quit(self->loop);
    else
        g_timeout_add_seconds(1, save_and_quit, self);
    return G_SOURCE_REMOVE;
}

static gboolean report_end(gpointer data)
{
    Supervisor *self = data;
    rw_script_remove(self->task);
    self->status->phase = RW__TASK_STATUS__PHASE__ENDED;
    self->status->end_time = rw_now();
    self->status->outcome = rw_message_copy(self->outcome);
    tell_agent(self);
    return save_and_quit(self);
}

static double seconds_run(const Supervisor *self)
{
    return (double)(g_get_monotonic_time() - self->started) / G_USEC_PER_SEC;
}

static bool is_restarting(const Supervisor *self)
{
    return self->resizer != NULL && rw_resizer_expects_exit(self->resizer);
}

static void stop(Supervisor *self, bool cancelled, const char *reason)
{
    if (*self->outcome->reason != '\0' ||
        (self->started > 0 && !rw_reaper_end_all(self->reaper) && !is_restarting(self)))
        return;
    self->outcome->cancelled = cancelled;
    rw_set_string(&self->outcome->reason, reason);
    if (self->started == 0)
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

static gboolean on_time_limit(gpointer data)
{
    Supervisor *self = data;
    g_autofree char *reason =
        g_strdup_printf("reached its time limit of %s", rw_duration_text(self->time_limit).text);
    self->limit_timer = 0;
    stop(self, false, reason);
    return G_SOURCE_REMOVE;
}

static void set_time_limit(Supervisor *self, double seconds)
{
    self->time_limit = seconds;
    g_clear_handle_id(&self->limit_timer, g_source_remove);
    if (seconds == 0)
        return;
    /* Set afterwards, since a timeout's own interval ends at 49 days. */
    self->limit_timer = g_timeout_add(0, on_time_limit, self);
    g_source_set_ready_time(g_main_context_find_source_by_id(NULL, self->limit_timer),
                            self->started + (gint64)((seconds + self->grace) * G_USEC_PER_SEC));
}

static void on_resized(double earlier_limit, double pause, void *data)
{
    Supervisor *self = data;
    set_time_limit(self, rw_limit_after_resize(self->time_limit, seconds_run(self), pause,
                                               earlier_limit, self->task->time_limit));
}

static gboolean watch_progress(gpointer data)
{
    Supervisor *self = data;
    if (self->status->phase != RW__TASK_STATUS__PHASE__RUNNING)
        return G_SOURCE_REMOVE;
    if (rw_progress_relay(self->task, self->status))
        tell_agent(self);
    return G_SOURCE_CONTINUE;
}

static void on_status_changed(void *self)
{
    tell_agent(self);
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
    rw_take_string(&self->status->cpus, rw_read_affinity(pid));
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
    Rw__Outcome *outcome = self->outcome;
    if (*outcome->reason != '\0') {
        status = 128 + rw_reaper_signal(self->reaper);
    } else if (out_of_memory != NULL) {
        status = 128 + SIGKILL;
        rw_set_string(&outcome->reason, out_of_memory);
    } else {
        status = rw_invocation_first_failure(self->task) ?: status;
        if (status > 128 && status < 128 + NSIG)
            rw_set_printf(&outcome->reason, "killed by signal %d (%s)", status - 128,
                          g_strsignal(status - 128));
        else if (status != 0)
            rw_set_printf(&outcome->reason, "exited with status %d", status);
    }
    outcome->has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
    outcome->exit_code = status;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / G_USEC_PER_SEC;
}

static void on_emptied(int status, void *data)
{
    Supervisor *self = data;
    bool saved = is_restarting(self) && *self->outcome->reason == '\0' && status == 0 &&
                 rw_invocation_first_failure(self->task) == 0;
    if (saved && restart(self))
        return;
    g_clear_pointer(&self->resizer, rw_resizer_free);
    close_streams(self);

    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    self->outcome->cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    self->outcome->peak_memory = (uint64_t)usage.ru_maxrss * 1024;
    self->outcome->run_seconds = seconds_run(self);
    self->outcome->traffic = rw_recorder_collect(self->task, self->outcome->run_seconds);
    g_autofree char *out_of_memory = rw_footprint_finish(self->footprint, self->outcome);
    if (!saved)
        note_status(self, status, out_of_memory);

    /* A log must be whole when the job ends. A caller's reader, such as a pager, may take its time,
     * and must not keep the cores. */
    g_autoptr(GError) error = NULL;
    if (self->terminal < 0 && !rw_relay_finish(g_steal_pointer(&self->relay), &error))
        rw_set_printf(&self->outcome->reason, "%s%s%s", self->outcome->reason,
                      *self->outcome->reason != '\0' ? ", and " : "", error->message);
    report_end(self);
}

static bool make_resizer(Supervisor *self, GError **error)
{
    static const RwResizerHandler handler = {on_resized, on_status_changed};
    if (self->task->resizable == RW__REQUEST__RESIZABLE__NO)
        return true;
    self->resizer = rw_resizer_new(self->task, self->status, &handler, self, error);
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
    if (!started)
        return false;

    self->started = g_get_monotonic_time();
    self->status->phase = RW__TASK_STATUS__PHASE__RUNNING;
    self->status->start_time = rw_now();
    return true;
}

static void launch(Supervisor *self, const int *terminal)
{
    g_autoptr(GError) error = NULL;
    if (!try_launch(self, terminal, &error)) {
        stop(self, false, error->message);
        return;
    }
    tell_agent(self);
    set_time_limit(self, self->task->time_limit);
    g_timeout_add_seconds(1, watch_progress, self);
}

/* `rankwise run` sends its streams and then nothing, so anything more means that it is gone. */
static gboolean on_terminal(int socket, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Supervisor *self = data;
    int streams[3];
    if (self->started == 0 && *self->outcome->reason == '\0' &&
        rw_socket_receive_streams(socket, streams)) {
        launch(self, streams);
        return G_SOURCE_CONTINUE;
    }
    stop(self, true, "the `rankwise run` that waited for it is gone");
    return G_SOURCE_REMOVE;
}

/* All that is done with the agent's rights. The status comes first: it is what keeps a later agent
 * from starting the task again. */
static bool take_post(Supervisor *self, GError **error)
{
    const Rw__Account *account = self->task->command->account;
    g_autofree char *path = rw_folder_record(self->task->name, RW_TASK_STATUS);
    self->status_file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (self->status_file < 0)
        return rw_fail_errno(error, "cannot create %s", path);
    self->footprint = rw_footprint_new(self->task, self->status, on_memory_exceeded, self);
    return save_status(self, error) && rw_log_open(&self->log, self->task, error) &&
           rw_spawn_open_cgroups(self->task, &self->cgroups, error) &&
           (account == NULL || rw_account_assume(account, error));
}

/* It may still be root, so it must leave without doing anything else. */
static int give_up(Supervisor *self, const GError *error)
{
    rw_set_string(&self->outcome->reason, error->message);
    self->status->phase = RW__TASK_STATUS__PHASE__ENDED;
    self->status->end_time = rw_now();
    self->status->outcome = self->outcome;
    tell_agent(self);
    save_status(self, NULL);
    return 1;
}

static gboolean begin(gpointer data)
{
    Supervisor *self = data;
    if (*self->outcome->reason != '\0')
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

static void on_task(const void *message, void *data)
{
    const Rw__Task *wanted = message;
    Supervisor *self = data;
    if (wanted->grace_seconds > self->grace && self->limit_timer != 0) {
        self->grace = wanted->grace_seconds;
        set_time_limit(self, self->time_limit);
    }
    if (wanted->stop) {
        stop(self, true, "cancelled");
    } else if (wanted->offer != NULL && self->resizer != NULL) {
        rw_footprint_allow(self->footprint, wanted->offer);
        rw_resizer_offer(self->resizer, wanted->offer);
    }
}

static void on_agent_gone(void *data)
{
    g_clear_pointer(&((Supervisor *)data)->agent, rw_link_free);
}

static gboolean on_agent(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    static const RwLinkHandler handler = {on_task, on_agent_gone};
    Supervisor *self = data;
    int socket = rw_socket_accept(listener);
    if (socket >= 0) {
        on_agent_gone(self);
        self->agent = rw_link_new(socket, &rw__task__descriptor, &handler, self);
        if (self->status->phase != RW__TASK_STATUS__PHASE__STARTING)
            tell_agent(self);
    }
    return G_SOURCE_CONTINUE;
}

/* Tells `rankwise run` of output that it lost, such as to a full disk. */
static void drain_to_terminal(Supervisor *self)
{
    g_autoptr(GError) error = NULL;
    close(STDIN_FILENO);
    on_agent_gone(self);
    if (self->relay != NULL && !rw_relay_finish(self->relay, &error))
        rw_write_all(self->terminal, error->message, strlen(error->message));
}

int main(int argc, char **argv)
{
    static const RwReaperHandler handler = {on_interrupted, on_emptied};
    static Supervisor self;
    self = (Supervisor){.status_file = -1, .terminal = -1, .streams = {-1, -1, -1}};
    self.task =
        argc == 2 ? rw_folder_read(argv[1], RW_TASK_FILE, &rw__task__descriptor, NULL) : NULL;
    if (self.task == NULL || self.task->command == NULL) {
        fputs("rankwise-supervisor: only rankwise-agent starts this program\n", stderr);
        return 2;
    }
    setsid();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);

    self.status = RW_NEW(task_status);
    rw_set_string(&self.status->name, self.task->name);
    rw_set_string(&self.status->job, self.task->job);
    self.status->pid = getpid();
    self.outcome = RW_NEW(outcome);
    self.loop = g_main_loop_new(NULL, FALSE);
    self.reaper = rw_reaper_new(&handler, &self);
    on_agent(STDIN_FILENO, G_IO_IN, &self);
    g_autoptr(GError) error = NULL;
    if (!take_post(&self, &error))
        return give_up(&self, error);
    g_unix_fd_add(STDIN_FILENO, G_IO_IN, on_agent, &self);
    g_idle_add(begin, &self);
    g_main_loop_run(self.loop);

    rw_reaper_free(self.reaper);
    drain_to_terminal(&self);
    return 0;
}
