#include "common/backlog.h"

void rw_backlog_set(RwBacklog *backlog, RwBurden *burden, void *peer, size_t bytes)
{
    burden->link.data = peer;
    if (burden->bytes > 0 && bytes == 0)
        g_queue_unlink(&backlog->burdens, &burden->link);
    else if (burden->bytes == 0 && bytes > 0)
        g_queue_push_tail_link(&backlog->burdens, &burden->link);
    backlog->bytes += bytes - burden->bytes;
    burden->bytes = bytes;
}

void *rw_backlog_shed(RwBacklog *backlog, size_t most)
{
    if (backlog->bytes <= most)
        return NULL;
    RwBurden *oldest = (RwBurden *)backlog->burdens.head;
    rw_backlog_set(backlog, oldest, oldest->link.data, 0);
    return oldest->link.data;
}
