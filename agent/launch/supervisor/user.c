#include "agent/launch/supervisor/user.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/keyctl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "common/account.h"
#include "common/error.h"
#include "common/printable.h"

static void write_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *message,
                      gpointer log)
{
    g_autofree char *line = rw_printable(message);
    if (!(level & G_LOG_LEVEL_DEBUG))
        dprintf(GPOINTER_TO_INT(log), "%s\n", line);
}

/* Our standard streams are the agent's log. We keep it for our own messages, and away from helpers
 * that run in the job's environment. */
static bool hide_log(GError **error)
{
    int log = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    rw_autofd int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    g_log_set_default_handler(write_log, GINT_TO_POINTER(log));
    return (null >= 0 && dup2(null, STDOUT_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0) ||
           rw_fail_errno(error, "cannot open /dev/null");
}

/* A session keyring outlives a change of user, and opens every key in it. The new one is made as
 * root, since a user may own only 200. Where the call is barred, it is barred to the job too. */
static bool leave_keyring(GError **error)
{
    return syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) >= 0 || errno == ENOSYS ||
           errno == EPERM || rw_fail_errno(error, "cannot make a session keyring");
}

bool rw_user_become(const Rw__Account *account, GError **error)
{
    if (!hide_log(error) || !leave_keyring(error) || !rw_account_assume(account, error))
        return false;
    /* As a login does. */
    syscall(SYS_keyctl, KEYCTL_LINK, KEY_SPEC_USER_KEYRING, KEY_SPEC_SESSION_KEYRING);
    return true;
}
