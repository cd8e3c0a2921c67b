#include "tools/cli/daemons.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/pidfd.h>

#include "common/daemon.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "tools/cli/call.h"
#include "tools/cli/print.h"

#define UP_FILE "up" /* a key file with each daemon's arguments */

enum {
    PATIENCE_SECONDS = 60,
    POLL_MICROSECONDS = 3000,
    MOST_TRIES = 3,
};

static const char *const DAEMONS[] = {"coordinator", "agent"};
enum {
    N_DAEMONS = G_N_ELEMENTS(DAEMONS)
};

static char *path_in(const char *home, const char *name, const char *suffix)
{
    return g_strconcat(home, "/", name, suffix, NULL);
}

/* Held while daemons come or go, so that commands which race agree. */
static int lock_control(const char *home)
{
    g_autofree char *path = path_in(home, "control", ".lock");
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    flock(fd, LOCK_EX);
    return fd;
}

static bool should_be_up(const char *home)
{
    g_autofree char *path = path_in(home, UP_FILE, "");
    return access(path, F_OK) == 0;
}

static bool is_down(GError **error)
{
    return rw_fail(error, RW_ERROR_NOT_FOUND, "rankwise is not running; `rankwise up` starts it");
}

bool rw_daemons_check_up(const char *home, GError **error)
{
    if (g_file_test(home, G_FILE_TEST_EXISTS) && !rw_home_check(home, error))
        return false;
    return should_be_up(home) || is_down(error);
}

/* The node's name is kept too, so that a change of host name strands no job. */
static bool write_up_file(const char *home, const RwUpSettings *settings, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_integer(file, "coordinator", "rest-port", settings->rest_port);
    g_key_file_set_integer(file, "coordinator", "grpc-port", settings->grpc_port);
    if (settings->metrics_port != 0) {
        g_key_file_set_integer(file, "coordinator", "metrics-port", settings->metrics_port);
        g_key_file_set_integer(file, "agent", "metrics-port", settings->metrics_port + 1);
    }
    if (settings->demo_nodes > 0) {
        g_key_file_set_integer(file, "coordinator", "demo-nodes", settings->demo_nodes);
        g_key_file_set_integer(file, "coordinator", "demo-jobs", settings->demo_jobs);
    }
    if (settings->owners.cores != NULL)
        g_key_file_set_string(file, "coordinator", "owner-cores", settings->owners.cores);
    if (settings->owners.shares != NULL)
        g_key_file_set_string(file, "coordinator", "owner-shares", settings->owners.shares);
    if (settings->log_limit != NULL)
        g_key_file_set_string(file, "coordinator", "log-limit", settings->log_limit);
    g_key_file_set_string(file, "agent", "node", g_get_host_name());
    if (settings->cgroup != NULL) {
        g_autofree char *cgroup = g_canonicalize_filename(settings->cgroup, NULL);
        g_key_file_set_string(file, "agent", "cgroup", cgroup);
    }
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    g_autofree char *path = path_in(home, UP_FILE, "");
    return rw_file_write_text(path, text, error);
}

static GKeyFile *read_up_file(const char *home)
{
    g_autofree char *path = path_in(home, UP_FILE, "");
    GKeyFile *file = g_key_file_new();
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    return file;
}

bool rw_daemons_are_demo(const char *home)
{
    g_autoptr(GKeyFile) file = read_up_file(home);
    return g_key_file_has_key(file, "coordinator", "demo-nodes", NULL);
}

static bool has_agent_if_needed(const char *home)
{
    return rw_daemon_find(home, "agent") != 0 || rw_daemons_are_demo(home);
}

static GStrv command_line(const char *home, const char *daemon)
{
    g_autofree char *name = g_strconcat("rankwise-", daemon, NULL);
    g_autoptr(GKeyFile) file = read_up_file(home);
    g_auto(GStrv) keys = g_key_file_get_keys(file, daemon, NULL, NULL);

    GPtrArray *argv = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_ptr_array_add(argv, rw_sibling_program(name));
    for (char **key = keys; key != NULL && *key != NULL; key++) {
        g_autofree char *value = g_key_file_get_string(file, daemon, *key, NULL);
        g_ptr_array_add(argv, g_strconcat("--", *key, "=", value, NULL));
    }
    return (GStrv)g_ptr_array_free(argv, FALSE);
}

static void detach(gpointer data G_GNUC_UNUSED)
{
    setsid();
    signal(SIGHUP, SIG_IGN);
}

/* Sets *process to a pidfd, or to -1 if the daemon is already gone. */
static bool spawn(const char *home, const char *daemon, int *process, GError **error)
{
    g_autofree char *path = path_in(home, daemon, ".log");
    rw_autofd int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return rw_fail_errno(error, "cannot create %s", path);
    g_auto(GStrv) argv = command_line(home, daemon);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "RANKWISE_HOME", home, TRUE);
    GPid pid;
    if (!g_spawn_async_with_fds("/", argv, environment, 0, detach, NULL, &pid, -1, log, log, error))
        return false;
    *process = pidfd_open(pid, 0);
    return true;
}

static bool exits_within(int process, int milliseconds)
{
    return process < 0 || poll(&(struct pollfd){process, POLLIN}, 1, milliseconds) > 0;
}

static bool explain_death(const char *home, const char *daemon, GError **error)
{
    g_autofree char *path = path_in(home, daemon, ".log");
    g_autofree char *log = rw_file_read(path, NULL, NULL) ?: g_strdup("");
    const char *last_line = strrchr(g_strchomp(log), '\n');
    return rw_fail(error, RW_ERROR_FAILED, "the %s did not start; %s ends: %s", daemon, path,
                   last_line != NULL ? last_line + 1 : log);
}

/* A daemon that we found or started. */
typedef struct {
    int process; /* a pidfd, or -1 */
    int tries;
} Watched;

/* One that was just killed can hold its lock a moment longer, hence the tries. */
static bool keep_alive(const char *home, const char *daemon, Watched *watched, GError **error)
{
    if (!exits_within(watched->process, 0))
        return true;
    rw_close(&watched->process);
    if (watched->tries++ == MOST_TRIES)
        return explain_death(home, daemon, error);
    pid_t pid = rw_daemon_find(home, daemon);
    if (pid == 0)
        return spawn(home, daemon, &watched->process, error);
    watched->process = pidfd_open(pid, 0);
    return true;
}

static bool await_ready(const char *home, Watched *watched, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_USEC_PER_SEC;
    int needed = rw_daemons_are_demo(home) ? 1 : N_DAEMONS;
    for (; g_get_monotonic_time() < deadline; g_usleep(POLL_MICROSECONDS)) {
        for (int i = 0; i < needed; i++)
            if (!keep_alive(home, DAEMONS[i], &watched[i], error))
                return false;
        rw_auto Rw__Status *status = rw_call_once(home, "GetStatus", NULL, NULL);
        if (status != NULL && status->nodes_online > 0 && has_agent_if_needed(home))
            return true;
    }
    return rw_fail(error, RW_ERROR_FAILED, "the daemons were not ready in %d s; see the logs in %s",
                   PATIENCE_SECONDS, home);
}

/* After a failure, one that we started may not hold its lock yet, and so could not be found. */
static bool start_missing(const char *home, GError **error)
{
    Watched watched[N_DAEMONS] = {{-1}, {-1}};
    bool ready = await_ready(home, watched, error);
    for (int i = 0; i < N_DAEMONS; i++) {
        if (!ready && rw_daemon_find(home, DAEMONS[i]) == 0)
            pidfd_send_signal(watched[i].process, SIGKILL, NULL, 0);
        rw_close(&watched[i].process);
    }
    return ready;
}

static void end_daemons(const char *home)
{
    g_autofree char *path = path_in(home, UP_FILE, "");
    unlink(path);
    /* The agent goes last, so that it hears of the jobs that it may clear away. */
    for (int i = 0; i < N_DAEMONS; i++) {
        pid_t pid = rw_daemon_find(home, DAEMONS[i]);
        rw_autofd int process = pid != 0 ? pidfd_open(pid, 0) : -1;
        pidfd_send_signal(process, SIGTERM, NULL, 0);
        if (!exits_within(process, PATIENCE_SECONDS * 1000 / 4))
            pidfd_send_signal(process, SIGKILL, NULL, 0);
    }
}

static bool both_live(const char *home)
{
    return rw_daemon_find(home, DAEMONS[0]) != 0 && has_agent_if_needed(home);
}

bool rw_daemons_revive(const char *home, GError **error)
{
    if (both_live(home))
        return true;
    rw_autofd int lock = lock_control(home);
    return should_be_up(home) ? start_missing(home, error) : is_down(error);
}

static void mention_affinity(const char *home)
{
    rw_auto Rw__NodeList *list = rw_call_once(home, "ListNodes", NULL, NULL);
    const Rw__Enforcement *how =
        list != NULL && list->n_nodes > 0 ? list->nodes[0]->enforcement : NULL;
    if (how != NULL && how->kind == RW__ENFORCEMENT__KIND__AFFINITY)
        rw_say("ranks are bound by affinity only, which a program can undo (%s)", how->reason);
}

bool rw_daemons_start(const char *home, const RwUpSettings *settings, GError **error)
{
    if (!rw_home_prepare(home, error))
        return false;
    rw_autofd int lock = lock_control(home);
    if (should_be_up(home))
        return start_missing(home, error);

    if (!write_up_file(home, settings ?: &(RwUpSettings){0}, error))
        return false;
    if (!start_missing(home, error)) {
        end_daemons(home);
        return false;
    }
    mention_affinity(home);
    return true;
}

Rw__StopReply *rw_daemons_stop(const char *home, bool force, GError **error)
{
    rw_autofd int lock = lock_control(home);
    if (rw_daemons_are_demo(home)) {
        end_daemons(home);
        return RW_NEW(stop_reply);
    }
    Rw__StopRequest request = RW__STOP_REQUEST__INIT;
    request.force = force;
    g_autoptr(GError) cause = NULL;
    Rw__StopReply *reply =
        start_missing(home, &cause) ? rw_call_once(home, "Stop", &request, &cause) : NULL;
    if (reply == NULL && !force) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    if (reply == NULL)
        rw_say("no job was cancelled: %s", cause->message);
    end_daemons(home);
    return reply ?: RW_NEW(stop_reply);
}
