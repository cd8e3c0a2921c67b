#include "common/daemon.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/home.h"
#include "common/printable.h"

enum {
    MOST_LOG_BYTES = 8 << 20,
    /* Libraries and supervisors write there too. */
    LOG_CHECK_SECONDS = 60,
};

/* Where standard error leads, if `rankwise up` started us. systemd and the kubelet bound their own
 * logs. */
static char *log_path;

static bool is_standard_error(const char *path, struct stat *file)
{
    struct stat own;
    return fstat(STDERR_FILENO, &own) == 0 && stat(path, file) == 0 && own.st_dev == file->st_dev &&
           own.st_ino == file->st_ino;
}

static gboolean rotate_log(gpointer data G_GNUC_UNUSED)
{
    struct stat file;
    if (log_path == NULL || !is_standard_error(log_path, &file) || file.st_size < MOST_LOG_BYTES)
        return G_SOURCE_CONTINUE;
    g_autofree char *older = g_strconcat(log_path, ".1", NULL);
    rename(log_path, older);
    rw_autofd int fresh = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(fresh, STDOUT_FILENO);
    dup2(fresh, STDERR_FILENO);
    return G_SOURCE_CONTINUE;
}

static void write_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *message,
                      gpointer data G_GNUC_UNUSED)
{
    if (level & G_LOG_LEVEL_DEBUG)
        return;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format_iso8601(now);
    const char *kind = level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL) ? "bug: "
                       : level & G_LOG_LEVEL_WARNING                      ? "warning: "
                                                                          : "";
    g_autofree char *line = rw_printable(message);
    rotate_log(NULL);
    fprintf(stderr, "%s %s%s\n", time, kind, line);
}

bool rw_daemon_init(char ***argv, const char *summary, const GOptionEntry *entries, GError **error)
{
    gboolean version = FALSE;
    const GOptionEntry own[] = {{"version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version"},
                                {NULL}};
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_set_summary(options, summary);
    g_option_context_add_main_entries(options, entries, NULL);
    g_option_context_add_main_entries(options, own, NULL);
    int count = (int)g_strv_length(*argv);
    if (!g_option_context_parse(options, &count, argv, error))
        return false;
    if (count > 1)
        return rw_fail(error, RW_ERROR_INVALID, "unexpected argument '%s'", (*argv)[1]);
    if (version) {
        printf("%s " RW_VERSION "\n", g_get_prgname());
        exit(0);
    }
    g_log_set_default_handler(write_log, NULL);
    signal(SIGPIPE, SIG_IGN);
    umask(077);
    return true;
}

static int open_lock(const char *home, const char *name, int flags)
{
    g_autofree char *path = g_strdup_printf("%s/%s.lock", home, name);
    return open(path, flags | O_CLOEXEC, 0600);
}

/* A POSIX lock, because the kernel can name its holder and no child inherits it. */
bool rw_daemon_enter_home(const char *name, GError **error)
{
    g_autofree char *home = rw_home_path();
    if (!rw_home_prepare(home, error))
        return false;
    int lock = open_lock(home, name, O_RDWR | O_CREAT);
    if (lock < 0 || chdir(home) < 0)
        return rw_fail_errno(error, "cannot use the state directory %s", home);
    if (fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0)
        return rw_fail(error, RW_ERROR_REFUSED, "another %s is running in %s", name, home);
    log_path = g_strconcat(name, ".log", NULL);
    rotate_log(NULL);
    g_timeout_add_seconds(LOG_CHECK_SECONDS, rotate_log, NULL);
    return true;
}

pid_t rw_daemon_find(const char *home, const char *name)
{
    rw_autofd int lock = open_lock(home, name, O_RDONLY);
    struct flock holder = {.l_type = F_WRLCK};
    if (lock < 0 || fcntl(lock, F_GETLK, &holder) < 0 || holder.l_type == F_UNLCK)
        return 0;
    return holder.l_pid;
}

static gboolean quit(gpointer loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

void rw_daemon_run(GMainLoop *loop)
{
    /* The handlers stay, so that a late signal does not cut the clean-up short. */
    g_main_loop_ref(loop);
    g_unix_signal_add(SIGTERM, quit, loop);
    g_unix_signal_add(SIGINT, quit, loop);
    g_main_loop_run(loop);
}

int rw_daemon_exit(const GError *error)
{
    if (error != NULL)
        fprintf(stderr, "%s: %s\n", g_get_prgname(), error->message);
    return error != NULL;
}
