#include "agent/launch/supervisor/reaper.h"

#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "agent/sensors/process.h"
#include "common/status.h"

enum {
    GRACE_MS = 3000,
    KILL_AGAIN_MS = 20, /* a process may fork between our look and our signal */
};

struct RwReaper {
    const RwReaperHandler *handler;
    void *data;
    int signals;
    guint watch, timer;
    pid_t first; /* 0 before it starts and after it ends */
    int status;
    int sent;
};

static void signal_all(RwReaper *reaper, int number)
{
    g_autoptr(GArray) tree = rw_process_tree(getpid());
    for (guint i = 1; i < tree->len; i++) {
        kill(g_array_index(tree, RwProcess, i).pid, number);
        kill(g_array_index(tree, RwProcess, i).pid, SIGCONT);
    }
    reaper->sent = number;
}

static gboolean kill_all(gpointer data)
{
    RwReaper *reaper = data;
    signal_all(reaper, SIGKILL);
    reaper->timer = g_timeout_add(KILL_AGAIN_MS, kill_all, reaper);
    return G_SOURCE_REMOVE;
}

bool rw_reaper_end_all(RwReaper *reaper)
{
    if (reaper->sent == 0) {
        signal_all(reaper, SIGTERM);
        reaper->timer = g_timeout_add(GRACE_MS, kill_all, reaper);
    }
    return reaper->first != 0;
}

void rw_reaper_kill_all(RwReaper *reaper)
{
    g_clear_handle_id(&reaper->timer, g_source_remove);
    kill_all(reaper);
}

static void reap(RwReaper *reaper)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == reaper->first) {
            reaper->first = 0;
            reaper->status = rw_shell_status(status);
        }
    }
    if (reaper->status < 0)
        return;
    if (pid == 0) {
        rw_reaper_end_all(reaper);
    } else {
        g_clear_handle_id(&reaper->timer, g_source_remove);
        status = reaper->status;
        reaper->status = -1;
        reaper->handler->emptied(status, reaper->data);
    }
}

static gboolean on_signal(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    RwReaper *reaper = data;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info)
        return G_SOURCE_CONTINUE;
    if (info.ssi_signo == SIGCHLD)
        reap(reaper);
    else
        reaper->handler->interrupted(reaper->data);
    return G_SOURCE_CONTINUE;
}

RwReaper *rw_reaper_new(const RwReaperHandler *handler, void *data)
{
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGINT);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    RwReaper *reaper = g_new(RwReaper, 1);
    *reaper = (RwReaper){handler, data, signalfd(-1, &taken, SFD_CLOEXEC), .status = -1};
    reaper->watch = g_unix_fd_add(reaper->signals, G_IO_IN, on_signal, reaper);
    return reaper;
}

void rw_reaper_free(RwReaper *reaper)
{
    g_source_remove(reaper->watch);
    close(reaper->signals);
    g_free(reaper);
}

void rw_reaper_follow(RwReaper *reaper, pid_t first)
{
    reaper->first = first;
    reaper->sent = 0;
}

int rw_reaper_signal(const RwReaper *reaper)
{
    return reaper->sent;
}
