#include "coordinator/kube/work.h"

#include <math.h>

static const double FIRST_RETRY_SECONDS = 0.25, LONGEST_RETRY_SECONDS = 30;

enum {
    MAX_EVENT_BYTES = 1024
};

RwWork *rw_work_new(RwDesk *desk, const char *id)
{
    g_auto(GStrv) parts = g_strsplit(id, "/", -1);
    if (g_strv_length(parts) != 3 || *parts[1] == '\0')
        return NULL;
    RwWork *work = g_new(RwWork, 1);
    *work = (RwWork){desk,
                     g_strdup(id),
                     parts,
                     parts[0],
                     parts[1],
                     parts[2],
                     .kept = json_object(),
                     .told = json_object(),
                     .admitted = json_object()};
    parts = NULL;
    return work;
}

void rw_work_free(RwWork *work)
{
    if (work->is_due)
        g_queue_remove(&work->desk->due, work);
    g_queue_remove_all(&work->desk->unweighed, work);
    rw_kube_cancel(work->desk->kube, work);
    g_clear_pointer(&work->asleep, g_sequence_remove);
    g_clear_pointer(&work->workers, rw_interest_release);
    g_clear_pointer(&work->launcher, rw_interest_release);
    g_clear_pointer(&work->spec, rw_spec_free);
    rw_remark_clear(&work->trouble);
    rw_remark_clear(&work->verdict);
    json_decref(work->told);
    json_decref(work->last_words);
    json_decref(work->kept);
    json_decref(work->admitted);
    json_decref(work->ended_launcher);
    g_strfreev(work->parts);
    g_free(work->id);
    g_free(work);
}

void rw_work_touch(RwWork *work)
{
    if (!work->is_due)
        g_queue_push_tail(&work->desk->due, work);
    work->is_due = true;
    g_source_set_ready_time(work->desk->drain, 0);
}

static int by_wake_time(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const RwWork *first = a, *second = b;
    return (first->wake_time > second->wake_time) - (first->wake_time < second->wake_time);
}

void rw_work_wake(RwWork *work, double seconds)
{
    gint64 time = g_get_monotonic_time() + (gint64)(CLAMP(seconds, 1e-3, 3600) * G_USEC_PER_SEC);
    if (work->asleep != NULL && work->wake_time <= time)
        return;
    g_clear_pointer(&work->asleep, g_sequence_remove);
    work->wake_time = time;
    work->asleep = g_sequence_insert_sorted(work->desk->asleep, work, by_wake_time, NULL);
    g_source_set_ready_time(work->desk->drain, 0);
}

gint64 rw_desk_rouse(RwDesk *desk)
{
    while (!g_sequence_is_empty(desk->asleep)) {
        RwWork *work = g_sequence_get(g_sequence_get_begin_iter(desk->asleep));
        if (work->wake_time > g_get_monotonic_time())
            return desk->due.length > 0 ? 0 : work->wake_time;
        g_clear_pointer(&work->asleep, g_sequence_remove);
        rw_work_touch(work);
    }
    return desk->due.length > 0 ? 0 : -1;
}

bool rw_work_has_waited(RwWork *work, double *since, double seconds)
{
    *since = *since ?: rw_now();
    double left = *since + seconds - rw_now();
    if (left > 0)
        rw_work_wake(work, left);
    return left <= 0;
}

/* The waits are uneven, so that two jobs that tripped over each other do not do so again. */
void rw_work_stumble(RwWork *work, const char *reason, const char *message)
{
    if (work->leaving || (rw_now() < work->retry_time && !rw_work_holds_cores(work)))
        return;
    double seconds = fmin(FIRST_RETRY_SECONDS * exp2(work->strikes++), LONGEST_RETRY_SECONDS);
    rw_remark_set(&work->trouble, reason, message);
    work->retry_time = rw_now() + seconds * g_random_double_range(0.7, 1.3);
    work->leaving = rw_work_holds_cores(work);
    work->probed = false;
    rw_work_touch(work);
}

void rw_work_forgive(RwWork *work)
{
    rw_remark_clear(&work->trouble);
    work->retry_time = 0;
    work->strikes = 0;
}

void rw_work_condemn(RwWork *work, const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (work->verdict.reason == NULL)
        rw_remark_set(&work->verdict, reason, message);
}

void rw_remark_set(RwRemark *remark, const char *reason, const char *message)
{
    RwRemark old = *remark;
    *remark = (RwRemark){g_strdup(reason), g_strdup(message)};
    rw_remark_clear(&old);
}

void rw_remark_clear(RwRemark *remark)
{
    g_clear_pointer(&remark->reason, g_free);
    g_clear_pointer(&remark->message, g_free);
}

/* Events are a courtesy, and are refused in a namespace that is being deleted. */
static void ignore(json_t *reply G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED,
                   void *data G_GNUC_UNUSED)
{
}

void rw_desk_tell(RwDesk *desk, const json_t *object, const char *kind, bool warning,
                  const char *reason, const char *message)
{
    g_autofree char *path = rw_kube_path(RW_EVENTS, RW_SPACE_OF(object), NULL);
    g_autofree char *text = g_utf8_make_valid(message, MIN(strlen(message), MAX_EVENT_BYTES));
    g_autoptr(json_t) now = rw_json_from_time(rw_now());
    g_autoptr(json_t) event = json_pack(
        "{s{so} s{ss ss ss ss ss} ss ss ss s{ss} sO sO si}", "metadata", "name",
        json_sprintf("%.200s.%" G_GINT64_MODIFIER "x%04x", RW_NAME_OF(object), g_get_real_time(),
                     g_random_int() & 0xffff),
        "involvedObject", "apiVersion", g_str_equal(kind, "Pod") ? "v1" : "kubeflow.org/v2beta1",
        "kind", kind, "namespace", RW_SPACE_OF(object), "name", RW_NAME_OF(object), "uid",
        RW_UID_OF(object), "type", warning ? "Warning" : "Normal", "reason", reason, "message",
        text, "source", "component", "rankwise", "firstTimestamp", now, "lastTimestamp", now,
        "count", 1);
    rw_kube_call(desk->kube, RW_KUBE_CREATE, path, event, ignore, desk);
}

void rw_work_tell(RwWork *work, const json_t *object, const char *kind, const char *reason,
                  const char *message)
{
    if (RW_AT(work->told, message) != NULL)
        return;
    json_object_set(work->told, message, json_true());
    rw_desk_tell(work->desk, object, kind, true, reason, message);
}
