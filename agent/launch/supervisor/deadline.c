#include "agent/launch/supervisor/deadline.h"

#include "common/units.h"

void rw_deadline_start(RwDeadline *deadline, double limit)
{
    deadline->started = g_get_monotonic_time();
    rw_deadline_set_limit(deadline, limit);
}

double rw_deadline_elapsed(const RwDeadline *deadline)
{
    return (double)(g_get_monotonic_time() - deadline->started) / G_USEC_PER_SEC;
}

static gboolean on_timer(gpointer data)
{
    RwDeadline *deadline = data;
    g_autofree char *reason =
        g_strdup_printf("reached its time limit of %s", rw_duration_text(deadline->limit).text);
    deadline->timer = 0;
    deadline->reached(reason, deadline->data);
    return G_SOURCE_REMOVE;
}

void rw_deadline_set_limit(RwDeadline *deadline, double limit)
{
    deadline->limit = limit;
    g_clear_handle_id(&deadline->timer, g_source_remove);
    if (limit == 0)
        return;
    /* Set afterwards, since a timeout's own interval ends at 49 days. */
    deadline->timer = g_timeout_add(0, on_timer, deadline);
    g_source_set_ready_time(g_main_context_find_source_by_id(NULL, deadline->timer),
                            deadline->started +
                                (gint64)((limit + deadline->grace) * G_USEC_PER_SEC));
}

void rw_deadline_allow_grace(RwDeadline *deadline, double grace)
{
    if (grace <= deadline->grace || deadline->timer == 0)
        return;
    deadline->grace = grace;
    rw_deadline_set_limit(deadline, deadline->limit);
}
