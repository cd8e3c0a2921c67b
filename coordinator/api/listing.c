#include "coordinator/api/listing.h"

#include <math.h>

#include "common/error.h"
#include "coordinator/store/archive.h"

enum {
    PAGE_JOBS = 500,
    /* Packed. A page ends early once it is this large, so that it holds up no other call. */
    PAGE_BYTES = 256 << 10,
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
    RwCore *core = rw_engine_core(engine);
    RwJob *job = rw_core_find(core, id);
    if (job == NULL)
        return rw_engine_describe(engine, id, NULL);
    return states >> job->record->state & 1 ? rw_core_describe_in_list(core, job, rw_now()) : NULL;
}

void *rw_method_list_jobs(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__ListJobsRequest *asked = call->request;
    guint64 after = 0;
    if (!check_filters(asked, &after, error))
        return NULL;
    size_t size = MIN(asked->page_size ?: PAGE_JOBS, PAGE_JOBS), bytes = 0;
    unsigned states = rw_archive_states(asked);
    rw_auto Rw__JobList *list = RW_NEW(job_list);
    g_autoptr(RwQuery) found = rw_archive_find(rw_engine_store(admin->engine), asked, after);
    while (rw_sql_next(rw_store_sql(rw_engine_store(admin->engine)), found, error)) {
        Rw__Job *job =
            describe_if_wanted(admin->engine, (const char *)sqlite3_column_text(found, 0), states);
        if (job != NULL && (list->n_jobs == size || bytes >= PAGE_BYTES)) {
            rw_message_free(job);
            rw_set_string(&list->next, list->jobs[list->n_jobs - 1]->id);
            break;
        }
        if (job != NULL) {
            bytes += protobuf_c_message_get_packed_size(&job->base);
            RW_APPEND(list, jobs, job);
        }
    }
    return *error == NULL ? g_steal_pointer(&list) : NULL;
}

static Rw__Node *describe_node(const RwNode *node)
{
    const RwMachine *machine = node->machine;
    Rw__Node *shown = RW_NEW(node);
    rw_set_string(&shown->name, node->name);
    rw_take_string(&shown->cpus, rw_machine_format_cpus(machine, node->usable));
    rw_take_string(&shown->free_cpus, rw_machine_format_cpus(machine, node->idle));
    shown->online = node->online;
    shown->drained = node->drained;
    shown->cores = (uint32_t)node->capacity.cores;
    shown->free_cores = (uint32_t)node->free.cores;
    shown->numa_nodes = machine->n_domains;
    shown->memory = machine->memory;
    shown->enforcement = rw_message_copy(node->enforcement);
    rw_set_string(&shown->zone, node->zone ?: "");
    shown->survey = rw_message_copy(node->survey);
    shown->sample = rw_message_copy(node->sample);
    RW_EACH (RwJob, job, node->jobs)
        RW_APPEND(shown, jobs, g_strdup(job->record->id));
    return shown;
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(RwNode *const *)a)->name, (*(RwNode *const *)b)->name);
}

void *rw_method_list_nodes(RwAdmin *admin, RwCall *call, GError **error G_GNUC_UNUSED)
{
    const Rw__ListNodesRequest *asked = call->request;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    RW_EACH (RwNode, node, rw_core_cluster(rw_engine_core(admin->engine))->nodes)
        if (*asked->after == '\0' || strverscmp(node->name, asked->after) > 0)
            g_ptr_array_add(nodes, node);
    g_ptr_array_sort(nodes, by_name);

    Rw__NodeList *list = RW_NEW(node_list);
    for (size_t bytes = 0; list->n_nodes < nodes->len && bytes < PAGE_BYTES;) {
        Rw__Node *node = describe_node(nodes->pdata[list->n_nodes]);
        bytes += protobuf_c_message_get_packed_size(&node->base);
        RW_APPEND(list, nodes, node);
    }
    if (list->n_nodes < nodes->len)
        rw_set_string(&list->next, list->nodes[list->n_nodes - 1]->name);
    return list;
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
    RW_EACH (RwJob, job, rw_core_cluster(rw_engine_core(admin->engine))->holders)
        add_running(list, job->record, asked->since, until);
    if (list->n_owners > 0)
        qsort(list->owners, list->n_owners, sizeof(void *), largest_first);
    return list;
}
