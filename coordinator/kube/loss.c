#include "coordinator/kube/loss.h"

#include "coordinator/kube/match.h"

#define BOOT_OF(node) RW_TEXT_AT(node, "status", "nodeInfo", "bootID")

const char *rw_loss_fate(const json_t *before, const json_t *after)
{
    if (after == NULL)
        return "was removed";
    return *BOOT_OF(before) != '\0' && !g_str_equal(BOOT_OF(before), BOOT_OF(after)) ? "restarted"
                                                                                     : NULL;
}

void rw_loss_suffer(RwWork *work, const char *node, const char *fate)
{
    if (!rw_work_holds_cores(work) || work->leaving || work->verdict.reason != NULL)
        return;
    g_autofree char *message = g_strdup_printf("its node %s %s", node, fate);
    work->lost = rw_record_survives_loss(work->job->record);
    if (work->lost)
        rw_work_stumble(work, "NodeLost", message);
    else
        rw_work_condemn(work, "NodeLost", "%s", message);
    rw_work_touch(work);
}

void rw_loss_blame_silent_node(RwWork *work)
{
    if (!rw_work_holds_cores(work))
        return;
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(work->job), shares)
        if (!rw_node_object_is_ready(
                rw_mirror_get(work->desk->mirror, RW_MIRROR_NODES, NULL, share->node)))
            rw_loss_suffer(work, share->node, "was lost");
}
