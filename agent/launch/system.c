#include "agent/launch/system.h"

#include <grp.h>

#include "agent/enforce/subtree.h"
#include "common/error.h"
#include "common/file.h"

#define NODE_FILE "node" /* so that a change of host name strands no job */

bool rw_system_prepare(char **node, char **cgroup, GError **error)
{
    /* Or root's groups would count whenever the agent acts with a user's rights. */
    if (setgroups(0, NULL) < 0)
        return rw_fail_errno(error, "--system: only root can");
    if (*cgroup == NULL)
        *cgroup = rw_subtree_find_delegated();
    if (*node == NULL)
        *node = rw_file_read(NODE_FILE, NULL, NULL);
    if (*node == NULL || **node == '\0')
        *node = g_strdup(g_get_host_name());
    return rw_file_write_text(NODE_FILE, *node, error);
}
