#include "coordinator/api/listing.h"

#include <math.h>

#include "common/error.h"
#include "coordinator/store/archive.h"

enum {
    PAGE_JOBS = 500
};

static bool check_time(const char *field, double time, GError **error)
{
    return (time >= 0 && isfinite(time)) ||
           rw_fail(error, RW_ERROR_INVALID, "%s: not a time in Unix seconds", field);
}

static bool check_filters(const Rw__ListJobsRequest *asked, guint64 *after, GError **error)
{
    if (*asked->after && !g_ascii_string_to_unsigned(asked->after, 10, 0, INT64_MAX, after, NULL))
        return rw_fail(error, RW_ERROR_INVALID, "after: not the `next` of a page");
    for (size_t i = 0; i < asked->n_states; i++)
        if ((unsigned)asked->states[i] > RW__JOB__STATE__CANCELLED)
            return rw_fail(error, RW_ERROR_INVALID, "states: %d is no state", asked->states[i]);
    return check_time("since", asked->since, error);
}

/* The store does not tell the states of unfinished jobs apart. A damaged record is left out, so
 * that it does not hide the rest. */
static Rw__Job *describe_if_wanted(RwEngine *engine, const char *id, unsigned states)
{
    const RwJob *job = rw_core_find(rw_engine_core(engine), id);
    bool wanted = job == NULL || (states >> job->record->state & 1);
    return wanted ? rw_engine_describe(engine, id, NULL) : NULL;
}

void *rw_method_list_jobs(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__ListJobsRequest *asked = call->request;
    guint64 after = 0;
    if (!check_filters(asked, &after, error))
        return NULL;
    size_t size = MIN(asked->page_size ?: PAGE_JOBS, PAGE_JOBS);
    unsigned states = rw_archive_states(asked);
    rw_auto Rw__JobList *list = RW_NEW(job_list);
    g_autoptr(RwQuery) found = rw_archive_find(rw_engine_store(admin->engine), asked, after);
    while (rw_sql_next(rw_store_sql(rw_engine_store(admin->engine)), found, error)) {
        Rw__Job *job =
            describe_if_wanted(admin->engine, (const char *)sqlite3_column_text(found, 0), states);
        if (job != NULL && list->n_jobs == size) {
            rw_message_free(job);
            rw_set_string(&list->next, list->jobs[size - 1]->id);
            break;
        }
        if (job != NULL)
            RW_APPEND(list, jobs, job);
    }
    return *error == NULL ? g_steal_pointer(&list) : NULL;
}

static Rw__Usage *usage_of(Rw__UsageList *list, const char *owner)
{
    RW_EACH_FIELD (Rw__Usage, usage, list, owners)
        if (g_str_equal(usage->owner, owner))
            return usage;
    Rw__Usage *usage = RW_NEW(usage);
    rw_set_string(&usage->owner, owner);
    RW_APPEND(list, owners, usage);
    return usage;
}

static void add_running(Rw__UsageList *list, const Rw__Job *record, double since, double until)
{
    if (record->start_time == 0 || record->start_time >= until)
        return;
    Rw__Usage *usage = usage_of(list, record->owner);
    usage->jobs++;
    usage->core_seconds += rw_archive_core_seconds(record, since, until);
}

static int largest_first(const void *a, const void *b)
{
    const Rw__Usage *first = *(Rw__Usage *const *)a, *second = *(Rw__Usage *const *)b;
    return (first->core_seconds < second->core_seconds) -
                   (first->core_seconds > second->core_seconds)
               ?: strcmp(first->owner, second->owner);
}

void *rw_method_get_usage(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__UsageRequest *asked = call->request;
    if (!check_time("since", asked->since, error) || !check_time("until", asked->until, error))
        return NULL;
    if (asked->until > 0 && asked->until < asked->since) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "until: it is before since");
        return NULL;
    }
    double until = MIN(asked->until ?: INFINITY, rw_now());
    if (asked->since >= until)
        return RW_NEW(usage_list);
    Rw__UsageList *list =
        rw_archive_usage(rw_engine_store(admin->engine), asked->since, until, error);
    if (list == NULL)
        return NULL;
    g_autoptr(GPtrArray) unfinished = rw_core_list(rw_engine_core(admin->engine));
    RW_EACH (RwJob, job, unfinished)
        add_running(list, job->record, asked->since, until);
    if (list->n_owners > 0)
        qsort(list->owners, list->n_owners, sizeof(void *), largest_first);
    return list;
}
