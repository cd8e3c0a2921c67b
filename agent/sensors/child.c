#include "agent/sensors/child.h"

#include <glib-unix.h>
#include <sys/prctl.h>

enum {
    /* Past this, a program that will not stop talking is left to block on its pipe. */
    MOST_BYTES = 1 << 20,
};

static void end_with_parent(gpointer data G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

RwChild *rw_child_start(const char *const *argv, GStrv environment, GError **error)
{
    RwChild child = {0};
    GSpawnFlags flags = G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDIN_FROM_DEV_NULL |
                        G_SPAWN_LEAVE_DESCRIPTORS_OPEN | G_SPAWN_CLOEXEC_PIPES;
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, environment, flags, end_with_parent, NULL,
                                  &child.pid, NULL, &child.out_fd, &child.err_fd, error))
        return NULL;
    g_unix_set_fd_nonblocking(child.out_fd, TRUE, NULL);
    g_unix_set_fd_nonblocking(child.err_fd, TRUE, NULL);
    child.out = g_string_new(NULL);
    child.err = g_string_new(NULL);
    return g_memdup2(&child, sizeof child);
}

static bool drain(int fd, GString *text)
{
    char buffer[4096];
    ssize_t size = 1;
    while (text->len < MOST_BYTES && (size = read(fd, buffer, sizeof buffer)) > 0)
        g_string_append_len(text, buffer, size);
    return size != 0;
}

bool rw_child_collect(RwChild *child)
{
    bool open = drain(child->out_fd, child->out);
    drain(child->err_fd, child->err);
    return open;
}

static void reap(GPid pid G_GNUC_UNUSED, int status G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

void rw_child_stop(RwChild *child, int signal)
{
    kill(child->pid, signal);
    g_child_watch_add(child->pid, reap, NULL);
    close(child->out_fd);
    close(child->err_fd);
    g_string_free(child->out, TRUE);
    g_string_free(child->err, TRUE);
    g_free(child);
}
