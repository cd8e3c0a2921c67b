/* backup and restore. They work on the database's file, so they need no coordinator, and no job's
 * environment passes through the API. */
#include "coordinator/store/backup.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>

#include "common/daemon.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "tools/cli/print.h"
#include "tools/offline/commands.h"

static bool pour(int from, int to, GError **error)
{
    char buffer[1 << 16];
    ssize_t size;
    while ((size = read(from, buffer, sizeof buffer)) > 0 && rw_write_all(to, buffer, (size_t)size))
        continue;
    return size == 0 || rw_fail_errno(error, "cannot pass the backup on");
}

static bool back_up_to_output(const char *database, GError **error)
{
    if (isatty(STDOUT_FILENO))
        return rw_fail(error, RW_ERROR_INVALID, "a backup is not text: send it to a file");
    g_autofree char *copy = g_strdup_printf("%s-backup-%d", database, getpid());
    if (!rw_backup_make(database, copy, error))
        return false;
    rw_autofd int fd = open(copy, O_RDONLY | O_CLOEXEC);
    unlink(copy);
    return pour(fd, STDOUT_FILENO, error);
}

static bool check_not_service(GError **error)
{
    return !rw_home_is_service() || rw_fail(error, RW_ERROR_REFUSED,
                                            "the system-wide service's database is root's, with "
                                            "RANKWISE_HOME=/var/lib/rankwise");
}

int rw_offline_backup(char **argv, GError **error)
{
    char **file = rw_cli_parse(&rw_command_backup, argv, NULL, error);
    g_autofree char *home = rw_home_path();
    g_autofree char *database = g_build_filename(home, RW_HOME_DATABASE, NULL);
    if (file == NULL || !check_not_service(error) || !rw_home_check(home, error))
        return RW_EXIT_FAILED;
    bool made = g_str_equal(*file, "-") ? back_up_to_output(database, error)
                                        : rw_backup_make(database, *file, error);
    return made ? 0 : RW_EXIT_FAILED;
}

static bool stage_from_input(const char *database, unsigned *held, GError **error)
{
    g_autofree char *copy = g_strconcat(database, "-input-XXXXXX", NULL);
    rw_autofd int fd = g_mkstemp(copy);
    if (fd < 0)
        return rw_fail_errno(error, "cannot create %s", copy);
    bool staged = pour(STDIN_FILENO, fd, error) && rw_backup_stage(database, copy, held, error);
    unlink(copy);
    return staged;
}

/* Whatever started it starts it again: the next command, systemd or the kubelet. */
static void stop_coordinator(const char *home)
{
    pid_t pid = rw_daemon_find(home, "coordinator");
    rw_autofd int process = pid != 0 ? pidfd_open(pid, 0) : -1;
    if (pidfd_send_signal(process, SIGTERM, NULL, 0) == 0 && pid != 1) /* we would end with it */
        g_poll(&(GPollFD){process, G_IO_IN}, 1, -1);
}

int rw_offline_restore(char **argv, GError **error)
{
    char **file = rw_cli_parse(&rw_command_restore, argv, NULL, error);
    g_autofree char *home = rw_home_path();
    g_autofree char *database = g_build_filename(home, RW_HOME_DATABASE, NULL);
    unsigned held;
    if (file == NULL || !check_not_service(error) || !rw_home_prepare(home, error) ||
        !(g_str_equal(*file, "-") ? stage_from_input(database, &held, error)
                                  : rw_backup_stage(database, *file, &held, error)))
        return RW_EXIT_FAILED;
    if (held > 0)
        rw_say("held %u waiting job%s, which may have run since the backup: release or cancel each",
               held, rw_plural(held));
    stop_coordinator(home);
    return 0;
}
