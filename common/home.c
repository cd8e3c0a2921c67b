#include "common/home.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/error.h"
#include "common/file.h"

enum {
    LUSTRE_MAGIC = 0x0bd00bd0,
    GPFS_MAGIC = 0x47504653,
    BEEGFS_MAGIC = 0x19830326,
};

/* SQLite's write-ahead log needs memory that is shared through the file. */
static bool is_on_network(const char *path)
{
    static const uint32_t kinds[] = {NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
                                     CEPH_SUPER_MAGIC, AFS_SUPER_MAGIC,  LUSTRE_MAGIC,
                                     GPFS_MAGIC,       BEEGFS_MAGIC};
    struct statfs status;
    if (statfs(path, &status) < 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if ((uint32_t)status.f_type == kinds[i])
            return true;
    return false;
}

static const char *setting(const char *name)
{
    const char *value = g_getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

const char *rw_home_of_service(void)
{
    return setting("RANKWISE_SERVICE") ?: "/run/rankwise";
}

/* It must be root's, since a submission hands over the whole environment. */
bool rw_home_is_service(void)
{
    g_autofree char *path = g_build_filename(rw_home_of_service(), RW_HOME_ADMIN_SOCKET, NULL);
    struct stat status;
    return setting("RANKWISE_HOME") == NULL && lstat(path, &status) == 0 && status.st_uid == 0;
}

char *rw_home_path(void)
{
    const char *chosen = setting("RANKWISE_HOME");
    if (chosen != NULL)
        return g_canonicalize_filename(chosen, NULL);
    if (is_on_network(g_get_home_dir()) || !g_file_test(g_get_home_dir(), G_FILE_TEST_IS_DIR))
        return g_strdup_printf("/var/tmp/rankwise-%u", geteuid());
    return g_build_filename(g_get_user_state_dir(), "rankwise", NULL);
}

bool rw_home_check(const char *home, GError **error)
{
    struct stat folder, link;
    if (stat(home, &folder) < 0 || lstat(home, &link) < 0)
        return rw_fail_errno(error, "cannot use the state directory %s", home);
    if (!S_ISDIR(folder.st_mode))
        return rw_fail(error, RW_ERROR_INVALID, "the state directory %s is not a directory", home);
    if (folder.st_uid != geteuid() || (link.st_uid != geteuid() && link.st_uid != 0))
        return rw_fail(error, RW_ERROR_FORBIDDEN,
                       "the state directory %s belongs to another user; set RANKWISE_HOME to one "
                       "of your own",
                       home);
    if (folder.st_mode & (S_IWGRP | S_IWOTH))
        return rw_fail(error, RW_ERROR_FORBIDDEN,
                       "other users can write to the state directory %s; use chmod 700", home);
    return true;
}

static bool is_empty(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    return folder != NULL && g_dir_read_name(folder) == NULL;
}

bool rw_home_prepare(const char *home, GError **error)
{
    if (!rw_make_folder(home, error))
        return false;
    /* An empty folder was made for us. The mode of any other is its owner's business. */
    if (is_empty(home))
        chmod(home, 0700);
    if (is_on_network(home))
        return rw_fail(error, RW_ERROR_INVALID,
                       "the state directory %s is on a network file system; set RANKWISE_HOME to "
                       "a folder on local disk",
                       home);
    return rw_home_check(home, error);
}

char *rw_home_log_of(const char *job)
{
    return g_strdup_printf(RW_HOME_LOGS "/%s.log", job);
}

char *rw_home_terminal(const char *home, const char *name)
{
    return home != NULL ? g_build_filename(home, RW_HOME_TERMINALS, name, NULL)
                        : g_strconcat("@rankwise-", name, NULL);
}

bool rw_is_plain_name(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
    return g_ascii_isalnum(*name) && name[length] == '\0' && length <= 64;
}
