#include "tools/cli/terminal.h"

#include <glib-unix.h>

#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "common/link.h"

struct RwTerminal {
    char *path;
    int listener;
    int supervisor; /* or -1; the job is cancelled if we close it */
    guint watch;
    GString *complaint;
};

/* The job lies outside our session, so it could read the keyboard even while we are in the
 * background. With SIGTTIN ignored, our own read fails with EIO then. */
static gpointer copy_keyboard(gpointer data)
{
    rw_autofd int pipe = GPOINTER_TO_INT(data);
    char buffer[4096];
    for (;;) {
        ssize_t size = read(STDIN_FILENO, buffer, sizeof buffer);
        if (size < 0 && (errno == EIO || errno == EINTR || errno == EAGAIN))
            g_usleep(G_USEC_PER_SEC / 5);
        else if (size <= 0 || !rw_write_all(pipe, buffer, (size_t)size))
            return NULL;
    }
}

static void lend_streams(int supervisor)
{
    int keyboard[2];
    bool typed = isatty(STDIN_FILENO) && g_unix_open_pipe(keyboard, FD_CLOEXEC, NULL);
    rw_socket_send_streams(
        supervisor, (int[]){typed ? keyboard[0] : STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
    if (typed) {
        signal(SIGTTIN, SIG_IGN);
        close(keyboard[0]);
        g_thread_unref(g_thread_new("keyboard", copy_keyboard, GINT_TO_POINTER(keyboard[1])));
    }
}

static gboolean on_readable(int socket, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    RwTerminal *terminal = data;
    char buffer[256];
    ssize_t size = read(socket, buffer, sizeof buffer);
    if (size > 0) {
        g_string_append_len(terminal->complaint, buffer, size);
        return G_SOURCE_CONTINUE;
    }
    terminal->watch = 0;
    rw_close(&terminal->supervisor);
    return G_SOURCE_REMOVE;
}

static gboolean on_supervisor(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    RwTerminal *terminal = data;
    terminal->supervisor = rw_socket_accept(listener);
    if (terminal->supervisor < 0)
        return G_SOURCE_CONTINUE;
    lend_streams(terminal->supervisor);
    terminal->watch =
        g_unix_fd_add(terminal->supervisor, G_IO_IN | G_IO_HUP, on_readable, terminal);
    return G_SOURCE_REMOVE;
}

RwTerminal *rw_terminal_new(const char *home, const char *name, GError **error)
{
    g_autofree char *path = rw_home_terminal(home, name);
    g_autofree char *folder = g_path_get_dirname(path);
    int listener =
        home == NULL || rw_make_folder(folder, error) ? rw_socket_listen(path, error) : -1;
    if (listener < 0)
        return NULL;
    RwTerminal *terminal = g_new(RwTerminal, 1);
    *terminal =
        (RwTerminal){g_steal_pointer(&path), listener, -1,
                     g_unix_fd_add(listener, G_IO_IN, on_supervisor, terminal), g_string_new(NULL)};
    return terminal;
}

void rw_terminal_free(RwTerminal *terminal)
{
    g_clear_handle_id(&terminal->watch, g_source_remove);
    rw_close(&terminal->supervisor);
    close(terminal->listener);
    unlink(terminal->path);
    g_string_free(terminal->complaint, TRUE);
    g_free(terminal->path);
    g_free(terminal);
}

bool rw_terminal_drain(RwTerminal *terminal, GError **error)
{
    while (terminal->supervisor >= 0)
        g_main_context_iteration(NULL, TRUE);
    return terminal->complaint->len == 0 ||
           rw_fail(error, RW_ERROR_FAILED, "%s", terminal->complaint->str);
}
