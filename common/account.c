#include "common/account.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/error.h"
#include "common/file.h"

/* A daemon's account must not get out of its sandbox by submitting a job. */
static bool may_log_in(const struct passwd *user)
{
    return user->pw_uid == 0 || !(g_str_has_suffix(user->pw_shell, "/nologin") ||
                                  g_str_has_suffix(user->pw_shell, "/false"));
}

/* The entry lasts until the next look-up. */
static const struct passwd *find_user(uid_t uid, GError **error)
{
    const struct passwd *user = getpwuid(uid);
    if (user == NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_FORBIDDEN, "user ID %u has no account", uid);
    else if (!may_log_in(user))
        g_set_error(error, RW_ERROR, RW_ERROR_FORBIDDEN, "the account %s may not log in",
                    user->pw_name);
    else
        return user;
    return NULL;
}

/* A table with a row for each resource. Unlike prlimit(2), it takes no capability to read. */
static void add_hard_limits(Rw__Account *account, const char *table)
{
    const char *heading = strstr(table, "Hard Limit");
    g_auto(GStrv) rows = g_strsplit(table, "\n", -1);
    for (char **row = rows + 1; heading != NULL && *row != NULL; row++) {
        if (strlen(*row) <= (size_t)(heading - table))
            break;
        const char *hard = *row + (heading - table);
        RW_APPEND(account, hard_limits,
                  g_ascii_isdigit(*hard) ? (int64_t)g_ascii_strtoull(hard, NULL, 10) : -1);
    }
}

/* The owner is checked last, in case the process ID has gone to somebody else's process. */
static bool read_limits(Rw__Account *account, pid_t pid, GError **error)
{
    g_autofree char *process = g_strdup_printf("/proc/%d", pid);
    g_autofree char *path = g_build_filename(process, "limits", NULL);
    g_autofree char *table = rw_file_read(path, NULL, NULL);
    struct stat status;
    if (table != NULL && *table != '\0')
        add_hard_limits(account, table);
    return (account->n_hard_limits >= RLIMIT_NLIMITS && stat(process, &status) == 0 &&
            status.st_uid == account->uid) ||
           rw_fail(error, RW_ERROR_FORBIDDEN, "cannot read the limits of the calling process");
}

static Rw__Account *account_of(const struct ucred *process, GError **error)
{
    const struct passwd *user = find_user(process->uid, error);
    if (user == NULL)
        return NULL;
    rw_auto Rw__Account *account = RW_NEW(account);
    rw_set_string(&account->name, user->pw_name);
    account->uid = process->uid;
    account->gid = process->gid;
    return read_limits(account, process->pid, error) ? g_steal_pointer(&account) : NULL;
}

Rw__Account *rw_account_of_peer(int socket, GError **error)
{
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
        return account_of(&peer, error);
    rw_set_errno_error(error, "cannot tell who is calling");
    return NULL;
}

Rw__Account *rw_account_of_self(GError **error)
{
    return account_of(&(struct ucred){getpid(), geteuid(), getegid()}, error);
}

static const struct passwd *find_again(const Rw__Account *account, GError **error)
{
    const struct passwd *user = find_user(account->uid, error);
    if (user == NULL || g_str_equal(user->pw_name, account->name))
        return user;
    g_set_error(error, RW_ERROR, RW_ERROR_FORBIDDEN, "user ID %u no longer belongs to %s",
                account->uid, account->name);
    return NULL;
}

bool rw_account_check(const Rw__Account *account, GError **error)
{
    return find_again(account, error) != NULL;
}

/* Of gid_t, with the primary group first. */
static GArray *list_groups(const Rw__Account *account, GError **error)
{
    const struct passwd *user = find_again(account, error);
    if (user == NULL)
        return NULL;
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(gid_t));
    gid_t primary = user->pw_gid;
    int count = 64;
    do
        g_array_set_size(groups, count);
    while (getgrouplist(account->name, primary, (gid_t *)groups->data, &count) < 0);
    return g_array_set_size(groups, count);
}

static bool has_group(const GArray *groups, gid_t group)
{
    for (guint i = 0; i < groups->len; i++)
        if (g_array_index(groups, gid_t, i) == group)
            return true;
    return false;
}

bool rw_account_is_in_group(const Rw__Account *account, const char *group)
{
    const struct group *found = getgrnam(group);
    if (found == NULL)
        return false;
    gid_t wanted = found->gr_gid;
    g_autoptr(GArray) groups = list_groups(account, NULL);
    return groups != NULL && has_group(groups, wanted);
}

/* Where the kernel refuses to raise one, the lower limit stays. */
static void take_limits(const Rw__Account *account)
{
    for (unsigned resource = 0; resource < account->n_hard_limits; resource++) {
        rlim_t hard = (rlim_t)account->hard_limits[resource];
        struct rlimit ours;
        if (getrlimit(resource, &ours) == 0)
            setrlimit(resource, &(struct rlimit){MIN(ours.rlim_cur, hard), hard});
    }
}

bool rw_account_assume(const Rw__Account *account, GError **error)
{
    g_autoptr(GArray) groups = list_groups(account, error);
    if (groups == NULL)
        return false;
    gid_t gid = has_group(groups, account->gid) ? account->gid : g_array_index(groups, gid_t, 0);
    take_limits(account);
    if (setgroups(groups->len, (gid_t *)groups->data) < 0 || setresgid(gid, gid, gid) < 0 ||
        setresuid(account->uid, account->uid, account->uid) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        return rw_fail_errno(error, "cannot run as %s", account->name);
    return true;
}
